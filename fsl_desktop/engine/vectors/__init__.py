"""An embedding for each item: asking for it, keeping it, and changing the encoder."""
