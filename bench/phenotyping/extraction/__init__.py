"""Find candidate mentions of concepts in raw notes."""
