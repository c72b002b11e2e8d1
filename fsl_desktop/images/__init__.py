"""Finding and decoding files, and framing them for the model."""
