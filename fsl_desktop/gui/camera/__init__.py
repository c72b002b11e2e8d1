"""The camera's view, and recording examples in it."""
