"""From a protocol to a plan, from a plan to cached jobs, from jobs to predictions."""
