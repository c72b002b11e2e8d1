"""Labels in and out, one format a file."""
