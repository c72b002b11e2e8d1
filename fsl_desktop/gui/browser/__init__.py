"""The middle of the window: the tabs, the grid, the full-size viewer, and labelling in them."""
