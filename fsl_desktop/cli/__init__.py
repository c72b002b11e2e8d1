"""The commands: their flags, and what each prints. The work itself is the engine's."""
