"""numba kernels: arrays in, arrays out, and no validation.

Most kernels take a *tile* from `windows.extract`: a block of the image with a margin on every side,
and with rows rounded up to whole vectors, so that no load needs a test for the edge.
"""
