"""The ways to run a network: 8-bit ONNX on the CPU, float ONNX on WebGPU, and torch on a GPU."""
