"""The frame around a project: the main window, its commands, the first screen and the status."""
