"""One file format a file, each giving a `StoredPicture`. `media.decode` is the way in."""
