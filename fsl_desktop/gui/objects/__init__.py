"""Boxing objects on one picture, and correcting those that the model finds."""
