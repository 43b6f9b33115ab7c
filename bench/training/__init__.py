"""Frozen heads, fine-tuning, masked-LM pretraining, vocabularies and baselines."""
