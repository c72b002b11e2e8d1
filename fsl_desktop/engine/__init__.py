"""The workers and what they do next. No Qt."""
