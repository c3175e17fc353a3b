"""numba kernels: arrays in, arrays out, and no validation.

Most kernels work on a *stack* of images of one size, with axes (image, row, column), so that many small images cost
one call. Their input is *padded*: it has a halo on every side, and its rows are rounded up to whole vectors, so that
no load needs a test for the edge. docs/vectors.md explains the vectors.
"""
