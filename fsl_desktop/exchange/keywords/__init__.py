"""Labels as the keywords that photo catalogues keep, in XMP and IPTC."""
