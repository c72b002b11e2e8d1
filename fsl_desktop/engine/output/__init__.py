"""What a session gives out: exports, summaries, the estimate, the next step and the check-up."""
