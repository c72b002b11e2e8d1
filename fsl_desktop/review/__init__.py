"""The arithmetic of checking a folder: suggestions, groups, duplicates, bounds and the layout.

It takes arrays, and knows nothing of projects.
"""
