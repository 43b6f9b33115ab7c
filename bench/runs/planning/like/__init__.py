"""`--like BOARD`: plan the rows of another board again, under its own settings."""
