"""Which items a project has, and the state of each: scanning folders, and the item table."""
