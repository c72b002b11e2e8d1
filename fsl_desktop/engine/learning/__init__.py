"""From labels to answers: the training set, fitting, scoring and spot checks."""
