"""Damage, light, mosaics and volumes with a known truth. The benchmarks use them too."""
