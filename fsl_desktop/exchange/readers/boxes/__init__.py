"""Boxes in: one format a file, each giving `NamedPicture`s."""
