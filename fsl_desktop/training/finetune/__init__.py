"""Training a copy of a backbone on one project's labels, and testing whether that helps."""
