"""Pictures, clips and sounds: finding, decoding and framing them. Nothing here knows a model."""
