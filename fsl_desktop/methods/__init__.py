"""Few-shot methods, from embeddings to scores: their interface, catalogue and shared parts."""
