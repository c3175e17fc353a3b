"""The descriptors that the papers compare with, against their naive twins."""

import math
from collections import Counter

import naive
import naive_rivals as twins
import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from texdesc import describe, describe_many, load_model, retrieve
from texdesc.descriptors import DLBP, LBPV, SSLBP, Dis, Fisher, LBPVar, VZPatch, as_descriptor

IMAGE = samples.GRAVEL[:60, :75]
TRAINING, LABELS = [samples.GRAVEL[100:130, x : x + 34] for x in range(0, 200, 50)], ["a", "a", "b", "b"]
TEXTURED = ["natural", "impulses", "12-bit", "16-bit", "float32", "float64"]
RING_VARIANTS = ["ilbp", "mbp", "rlbp", "ntlbp", "clbc", "ltp"]


def assert_same_counts(actual, expected, n_pixels):
    """But for a pixel or two whose comparison is too close to call."""
    assert np.abs(actual - expected).sum() <= 4.01 / n_pixels


@pytest.mark.parametrize("name", RING_VARIANTS)
@pytest.mark.parametrize(("n_points", "radius"), [(8, 1), (24, 4)])
def test_ring_variants(name, n_points, radius, kind):
    image = samples.make(kind, (23, 41))
    if kind == "few levels":
        n_points = 8  # It is full of ties, which are exact only on the axes and diagonals.
    white = max(float(np.abs(image).max()), 1e-3)
    params, twin_params = ({"white": white}, {"margin": 5 * white / 255}) if name == "ltp" else ({}, {})
    if kind == "flat" and name == "clbc":
        image = image.round()  # The twin's own mean must be exact.
    expected = getattr(twins, name)(image, n_points, radius, **twin_params)
    assert_same_counts(describe(image, name, n_points=n_points, radius=radius, **params), expected, 15 * 33)


@given(st.sampled_from(RING_VARIANTS), st.sampled_from([4, 6, 10, 12]), st.floats(0.6, 4), st.integers(0, 999))
def test_ring_variants_on_any_ring(name, n_points, radius, seed):
    # An irrational radius has no exact ties, which at a fractional one can fall either way.
    image, radius = samples.make("natural", (21, 38), seed), round(radius, 1) - math.pi / 100
    expected = getattr(twins, name)(image, n_points, radius)
    assert_same_counts(describe(image, name, n_points=n_points, radius=radius), expected, 13 * 30)


def test_ltp_measures_its_threshold_against_white():
    for copy in (IMAGE / 255, IMAGE.astype(np.uint16) * 257):
        assert_array_equal(describe(copy, "ltp"), describe(IMAGE, "ltp"))


@pytest.mark.parametrize("kind", TEXTURED)
def test_mdlbp_letrist_and_lpq(kind):
    image = samples.make(kind, (33, 47))
    assert_same_counts(describe(image, "mdlbp"), twins.mdlbp(image), 23 * 37)
    assert_same_counts(describe(image, "letrist"), twins.letrist(image), image.size)
    for side in (3, 7):
        assert_same_counts(describe(image, "lpq", window=side), twins.lpq(image, side), 27 * 41)


@pytest.mark.parametrize("kind", ["natural", "16-bit", "float64"])
def test_lbpd_and_ngf(kind):
    image = samples.make(kind, (33, 47))
    assert_allclose(describe(image, "lbpd"), twins.lbpd(image), atol=2e-3)
    assert_allclose(describe(image, "ngf"), twins.ngf(image), atol=1e-5)


def test_lbpv_adds_variances():
    codes = twins.interior(naive.riu2(twins.signs(IMAGE, 8, 4)), 4).ravel()
    variances = twins.interior(twins.variances(IMAGE, 8, 4), 4).ravel()
    assert_allclose(
        describe(IMAGE, "lbpv", n_points=8, radius=4), np.bincount(codes, variances, 10) / codes.size, rtol=1e-4
    )


@pytest.mark.parametrize("matching", ["exhaustive", "pd2", "reduced_pd2"])
def test_global_matching(matching):
    descriptor = LBPV(8, 2, matching=matching).fit(TRAINING)
    tables = [twins.lbpv_table(image, 8, 2) for image in TRAINING]
    rarest = np.argsort(sum(table.sum(axis=1) for table, _ in tables))[: 3 if matching == "reduced_pd2" else 7]
    is_kept = np.isin(np.arange(7), rarest)

    def vector(table, rest, column=0):
        return np.r_[np.roll(table[is_kept], -column, axis=1).ravel(), table[~is_kept].sum(axis=1), rest]

    def alignments(table, rest):
        first, second, third = np.argsort(-table[is_kept].sum(axis=0))[:3]
        principal = (first, third if abs(first - second) == 4 else second)
        return [vector(table, rest, column) for column in (range(8) if matching == "exhaustive" else principal)]

    vectors = describe_many(TRAINING, descriptor)
    assert_allclose(vectors, [vector(*each) for each in tables], rtol=1e-4)
    expected = [naive.chi2(alignments(*tables[0]), alignments(*each)).min() for each in tables[1:]]
    assert_allclose(retrieve(vectors[1:], vectors[0], 3, metric=descriptor.metric).distances, sorted(expected), 1e-3)


def test_lbp_var():
    descriptor = LBPVar(radius=2).fit(TRAINING)
    pooled = [twins.interior(twins.variances(image, 16, 2), 2) for image in TRAINING]
    assert_allclose(descriptor.cuts_[0], np.quantile(pooled, np.arange(1, 16) / 16), rtol=1e-4)
    bins = np.digitize(twins.variances(IMAGE, 16, 2), descriptor.cuts_[0])
    expected = twins.shares(2, (18, 16), naive.riu2(twins.signs(IMAGE, 16, 2)), bins)
    assert_same_counts(describe(IMAGE, descriptor), expected, IMAGE.size)


def test_dlbp():
    *training, query = (twins.frequencies(twins.signs(image, 16, 2), 2) for image in [*TRAINING, IMAGE])
    count = math.ceil(np.mean([len(twins.dominant(each, 0.8)) for each in training]))
    assert_allclose(describe(IMAGE, DLBP(radius=2).fit(TRAINING)), sorted(query.values(), reverse=True)[:count])
    descriptor = DLBP(radius=2, by_pattern=True).fit(TRAINING)
    assert set(descriptor.patterns_) == set(twins.dominant(sum(training, Counter()), 0.8))
    assert_allclose(describe(IMAGE, descriptor), [query[pattern] for pattern in descriptor.patterns_])


def test_dis():
    expected = []
    for which in range(2):
        *training, query = (
            twins.frequencies(twins.completed_bits(image, 16, 2)[which], 2) for image in [*TRAINING, IMAGE]
        )
        a1, a2, b1, b2 = (set(twins.dominant(each, 0.9)) for each in training)
        expected += [query[pattern] for pattern in sorted(a1 & a2 | b1 & b2)]
    assert_allclose(describe(IMAGE, Dis(radius=2).fit(TRAINING, LABELS)), expected)
    with pytest.raises(ValueError, match="labels are needed"):
        Dis().fit(TRAINING)


def test_sslbp():
    descriptor = SSLBP(radius=2, n_patterns=12).fit(TRAINING)
    *training, query = (twins.sslbp_scores(image, 16, 2) for image in [*TRAINING, IMAGE])
    kept = [twins.ranked(sum(channel, Counter()))[:12] for channel in zip(*training, strict=True)]
    assert_array_equal(descriptor.patterns_, np.ravel(kept))
    assert_allclose(describe(IMAGE, descriptor), [query[i][pattern] for i in range(2) for pattern in kept[i]])


def test_textons():
    patches = twins.interior(naive.windows(twins.standardised(IMAGE), 7).transpose(2, 0, 1), 3).reshape(49, -1).T
    for descriptor, vectors in (
        (samples.DESCRIPTORS["vz_patch"], patches),
        (samples.DESCRIPTORS["vz_mr8"], twins.mr8_vectors(IMAGE)),
        (VZPatch(turned=True).fit(TRAINING), twins.turned_vectors(IMAGE)),
    ):
        assert_same_counts(describe(IMAGE, descriptor), naive.textons(vectors, descriptor.textons_), len(vectors))


def slopes(image):
    return np.stack(np.gradient(image / 50), axis=-1)


def test_a_fisher_vector_of_a_function(tmp_path):
    descriptor = Fisher(slopes, n_components=5).fit(TRAINING)
    expected = twins.fisher(slopes(IMAGE).reshape(-1, 2), descriptor.weights_, descriptor.means_, descriptor.variances_)
    assert_allclose(describe(IMAGE, descriptor), expected, atol=1e-4)
    descriptor.save(tmp_path / "model.npz")
    assert_array_equal(
        describe(IMAGE, load_model(tmp_path / "model.npz", functions=[slopes])), describe(IMAGE, descriptor)
    )
    with pytest.raises(ValueError, match="slopes"):
        load_model(tmp_path / "model.npz")


@pytest.mark.parametrize("name", samples.LEARNERS)
def test_fitting_is_seeded_and_survives_saving(name, tmp_path):
    images = [samples.GRAVEL[200:256, x : x + 56] for x in (0, 100)]
    first, second = (as_descriptor(name).fit(images, ["a", "b"]) for _ in range(2))
    first.save(tmp_path / "model.npz")
    assert_array_equal(describe(IMAGE, load_model(tmp_path / "model.npz")), describe(IMAGE, second))
