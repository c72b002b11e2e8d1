"""A project's model as one ONNX graph. It runs in a helper process."""
