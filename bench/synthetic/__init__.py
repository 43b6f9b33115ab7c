"""Simulated patients and the notes written about them."""
