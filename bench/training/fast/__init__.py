"""Optimisations, one to a file. Each has a test that it equals the plain computation."""
