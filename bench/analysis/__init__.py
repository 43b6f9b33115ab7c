"""Read a board together with its notes: the mistakes, and the scores of subgroups."""
