"""Pictures as files and frames: finding, decoding and framing them. Nothing here knows a model."""
