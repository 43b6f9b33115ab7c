"""Benchmark text encoders on clinical notes."""
