"""`bench errors`: the wrong predictions of one row, each in its note."""
