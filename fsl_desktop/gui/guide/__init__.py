"""The one place that gives directions, and the headline that says how right the labels are."""
