"""The boxes that a project keeps on its pictures."""
