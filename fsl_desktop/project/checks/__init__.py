"""The random samples by which the labels are measured, as the project stores them."""
