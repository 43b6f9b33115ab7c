"""Head CT reports with the 13 labels of Ranti et al., 2020."""
