"""What is on show: filters, orders, suggestions, duplicates and the plot's positions."""
