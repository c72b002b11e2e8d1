"""Starting a graph in ONNX Runtime."""

import onnxruntime


def session_options(threads: int) -> onnxruntime.SessionOptions:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    # A thread that spins while it waits takes a core from the window and the camera.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def on_cpu(graph: bytes, threads: int, keeps_memory: bool = True) -> onnxruntime.InferenceSession:
    options = session_options(threads)
    options.enable_cpu_mem_arena = options.enable_mem_pattern = keeps_memory
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    session._model_bytes = None  # a second copy of the weights, kept only for changing providers
    return session
