"""Answers for camera frames, the events that they make, and what those do."""
