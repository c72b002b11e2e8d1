"""Exports, and the list of results that they are written from."""
