"""The left of the window: a card for each class."""
