"""An open project at work, without Qt. `session.Session` is the way in."""
