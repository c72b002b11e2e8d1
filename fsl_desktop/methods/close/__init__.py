"""The close look: classifying a picture by its patches, for targets that are small in it."""
