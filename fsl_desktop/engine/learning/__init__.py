"""From labels to answers: the training set, fitting, scoring, spot checks and live frames."""
