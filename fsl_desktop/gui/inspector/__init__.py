"""The right of the window: the current image, its bars, and the plot."""
