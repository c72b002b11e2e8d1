"""Classes from their names: prototypes from text, beside those from examples."""
