"""Scores, intervals and tests, in numpy and scipy alone."""
