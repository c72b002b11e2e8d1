"""What a session saves in the background. A person's edits are saved at once, by the project."""
