"""Trying other models on a project's labels, and changing over to a fine-tuned one."""
