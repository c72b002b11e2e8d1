"""What ecologists ask of camera traps: deployments, events, and their standard tables."""
