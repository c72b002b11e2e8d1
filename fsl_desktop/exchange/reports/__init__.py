"""A summary of the labels, as a table, a workbook or a page."""
