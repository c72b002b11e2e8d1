"""What helps a person check a folder: suggestions, groups, duplicates, audits, the layout."""
