"""Labels in: one format a file, each giving `ImportedLabels`."""
