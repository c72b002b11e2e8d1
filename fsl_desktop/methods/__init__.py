"""Few-shot methods: embeddings in, scores out."""
