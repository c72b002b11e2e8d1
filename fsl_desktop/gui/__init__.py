"""The window. Only this package imports Qt, and its widgets live on the GUI thread."""
