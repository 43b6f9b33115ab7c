"""From stored predictions to a board and its renderings."""
