"""Seeded images of the kinds that break kernels."""

from collections.abc import Mapping

import numpy as np
from hypothesis import strategies as st
from skimage import data

from texdesc.descriptors.registry import DESCRIPTORS as KINDS_OF_DESCRIPTOR

GRAVEL = data.gravel()
GRAVEL.setflags(write=False)

KINDS = ["natural", "few levels", "flat areas", "flat", "noise", "impulses", "12-bit", "16-bit", "float32", "float64"]
SHAPES = [(1, 1), (1, 70), (37, 1), (2, 3), (23, 33), (12, 67)]


def make(kind, shape, seed=0):
    rng = np.random.default_rng(seed)
    y, x = rng.integers(0, 200, 2)
    natural = GRAVEL[y : y + shape[0], x : x + shape[1]]
    fine = natural + rng.random(shape)
    return {
        "natural": natural,
        "few levels": rng.choice([3, 4, 6, 8], shape).astype(np.uint8),
        "flat areas": np.kron(rng.integers(0, 4, shape) * 85, np.ones((7, 9)))[: shape[0], : shape[1]].astype(np.uint8),
        "flat": np.full(shape, 0.1234567),
        "noise": rng.integers(0, 256, shape, np.uint8),
        "impulses": np.where(rng.random(shape) < 0.6, rng.choice([0, 255], shape), natural).astype(np.uint8),
        "12-bit": (fine * 2 + 3000).astype(np.uint16),
        "16-bit": rng.integers(0, 65536, shape, np.uint16),
        # Multiples of 1/64 keep float32 gaps either equal or clearly apart, so an exact reference applies.
        "float32": (np.rint(fine * 64) / 64 - 100).astype(np.float32),
        "float64": fine * 1e-3 - 0.1,
    }[kind]


images = st.builds(make, st.sampled_from(KINDS), st.tuples(st.integers(1, 14), st.integers(1, 70)), st.integers(0, 999))


#: How far apart the robust vectors of two 128×150 patches of gravel lie.
SIBLING_DISTANCE = 0.008


class _FittedWhenNeeded(Mapping):
    """Every built-in descriptor by name, with its defaults. Those that learn have seen three photographs."""

    def __init__(self):
        self._kinds, self._fitted = dict(KINDS_OF_DESCRIPTOR), {}

    def __getitem__(self, name):
        if name not in self._fitted:
            patches = [load()[:64, x : x + 64] for load in (data.brick, data.grass, data.gravel) for x in (0, 200)]
            self._fitted[name] = self._kinds[name]().fit(patches, [0, 0, 1, 1, 2, 2])
        return self._fitted[name]

    def __iter__(self):
        return iter(self._kinds)

    def __len__(self):
        return len(self._kinds)


DESCRIPTORS = _FittedWhenNeeded()
LEARNERS = [name for name, kind in KINDS_OF_DESCRIPTOR.items() if kind().learns]
NOT_NORMALISED = {"glcm", "glrlm", "glszm", "gldzm", "ngtdm", "ngldm", "ibsi", "lbpv", "sslbp", "dlbp", "dis", "fisher"}
NOT_NORMALISED |= {"lbpd"}
