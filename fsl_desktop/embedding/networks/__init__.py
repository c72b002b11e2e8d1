"""Backbones as torch modules. Only runtimes and training build them."""
