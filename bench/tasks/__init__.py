"""From suite definitions to labelled examples in patient folds."""
