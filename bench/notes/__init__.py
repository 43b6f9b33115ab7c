"""Notes, their spans, and the files that hold them."""
