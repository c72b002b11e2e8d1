"""Labels out: one format a file."""
