"""What gets one answer: a still, a burst or a clip. Its parts, and how they teach and count."""
