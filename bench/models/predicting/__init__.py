"""Run a fitted model over whole notes: `bench predict` and `bench.load_model`."""
