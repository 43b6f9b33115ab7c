"""A static site of several boards: a front page, a page for each encoder, and each board's own."""
