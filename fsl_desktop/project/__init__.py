"""The project file, and the edits that change it."""
