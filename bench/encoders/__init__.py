"""The encoder registry, the adapter interface and context windows."""
