"""Background threads, and how their results reach the session's thread."""
