"""Widgets and painting that know nothing of a project."""
