"""The close look: classifying a picture by its patches, for subjects that are small in it."""
