"""The panels about the folders: their files, regions and clocks."""
