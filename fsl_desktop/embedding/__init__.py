"""Pictures to embeddings: backbones, their runtimes and the cache."""
