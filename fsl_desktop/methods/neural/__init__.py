"""The published few-shot methods, one a file, as torch modules."""
