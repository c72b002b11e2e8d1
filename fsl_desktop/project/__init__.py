"""What a project holds, and the edits that change it. No threads, and no model is run."""
