"""Benchmarks of `speed` and of `accuracy`, and the `data` that they load or generate."""
