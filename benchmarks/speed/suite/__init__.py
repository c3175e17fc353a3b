"""The asv suite, and the inputs that it shares with `benchmarks.speed`."""
