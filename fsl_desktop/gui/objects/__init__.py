"""Boxing objects, and reviewing those that the model finds."""
