"""The small windows beside the main one, one a file. None of them blocks it."""
