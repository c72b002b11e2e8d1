"""Small tools that know nothing of labelling: arrays, progress, helper processes, paths, text."""
