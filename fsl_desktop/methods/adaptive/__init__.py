"""The default method, one step a file. It needs only NumPy and SciPy."""
