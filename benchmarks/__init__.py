"""Benchmarks: `suite` for asv, `compare` for ratios to the peers, and `results` for accuracy."""
