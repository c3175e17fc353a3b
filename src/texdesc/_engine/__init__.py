"""What every descriptor shares: geometry, pixel types, masks, filters, pooling and threads."""
