"""Benchmark text encoders on clinical notes."""

from bench.network import silence_libraries

silence_libraries()
