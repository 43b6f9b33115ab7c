"""`bench subgroups`: each row's score on the groups of notes that a field makes."""
