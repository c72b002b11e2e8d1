"""The ways to run a network: 8-bit ONNX on the CPU, and half-precision torch on a GPU."""
