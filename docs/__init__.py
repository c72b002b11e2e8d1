"""The manual, which the window shows."""
