"""What the panes of an open project share. These are Qt objects, but not widgets."""
