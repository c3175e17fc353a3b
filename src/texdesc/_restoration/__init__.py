"""Finding damage, filling it in, and removing white noise."""
