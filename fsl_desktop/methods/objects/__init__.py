"""Finding objects in a picture's patches from a few boxes, and naming them from their crops."""
