"""Pictures to embeddings: backbones, their download, encoders, and the cache."""
