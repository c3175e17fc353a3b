"""Times and memory: as ratios to the peers, and in `suite`, for asv."""
