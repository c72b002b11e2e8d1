"""Objects: reading pictures for them, learning from boxes, and finding the rest."""
