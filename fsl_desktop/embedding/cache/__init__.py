"""What can be computed again, kept on disk within a limit. No failure here stops the work."""
