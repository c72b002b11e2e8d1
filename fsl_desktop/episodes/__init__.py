"""Sampling episodes and training by them."""
