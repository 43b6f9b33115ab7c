"""Fit or pretrain a model, save it, load it and predict with it."""
