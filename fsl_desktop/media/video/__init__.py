"""Moving pictures: video files, cameras and streams."""
