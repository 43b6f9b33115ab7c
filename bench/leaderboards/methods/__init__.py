"""The methods text that goes with a board, for a paper."""
