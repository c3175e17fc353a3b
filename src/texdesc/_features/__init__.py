"""Feature vectors: pooling a descriptor's fields over a whole image, a mask, cells or regions."""
