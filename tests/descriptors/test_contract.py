"""Descriptors as objects: parameters, joining, fitting, saving, and adding one from outside."""

import copy
import functools
import pickle
from dataclasses import dataclass

import numpy as np
import pytest
import samples
from numpy.testing import assert_allclose, assert_array_equal

import texdesc
from texdesc import Gallery, describe, feature_names, load_model
from texdesc._engine import plan
from texdesc.descriptors import CLBP, LBP, Codes, Descriptor, Part, Values, VZPatch, as_descriptor, register, registry

IMAGE = samples.GRAVEL[:70, :90]
DISC = np.hypot(*np.ogrid[-35:35, -50:40]) < 28


@dataclass
class Rises(Descriptor):
    """The sum of the rises above the mean, and the number of pixels above and below it."""

    code: int = 1

    name = "rises"
    metric = "euclidean"

    def parts(self):
        return [Part("sum", {"": 1}), Part("count", {"above": 2})]

    def surveys(self):
        return [lambda block: {"mean": block.mean(block.pixels)}]

    def fields(self, block):
        rises = block.pixels - block.known["mean"][:, None, None]
        return Values(np.maximum(rises, 0)), Codes((rises > 0) * self.code)

    def features(self, sums, known):
        return sums


def test_a_descriptor_from_outside(monkeypatch):
    monkeypatch.setattr(registry, "DESCRIPTORS", dict(registry.DESCRIPTORS))
    register(Rises)
    image = np.tile(samples.GRAVEL, (1, 3))
    rises = image - image.mean()
    assert_allclose(describe(image, "rises"), [rises[rises > 0].sum(), np.sum(rises <= 0), np.sum(rises > 0)])
    assert describe(IMAGE, "rises", mask=DISC)[1:].sum() == DISC.sum()
    assert feature_names("rises") == ["rises_sum_0", "rises_count_above0", "rises_count_above1"]
    with pytest.raises(ValueError, match="'rises' is taken"):
        register(type("Other", (Rises,), {}))


def test_a_descriptor_that_is_defined_anew_takes_over_its_name(monkeypatch):
    monkeypatch.setattr(registry, "DESCRIPTORS", dict(registry.DESCRIPTORS))
    for radius in (1, 2):

        @register
        @dataclass
        class Edited(LBP):
            name = "edited"
            default_radii = (radius,)

        assert_array_equal(describe(IMAGE, "edited"), describe(IMAGE, "lbp", radius=radius))
        assert_array_equal(describe(IMAGE, "edited+mbp"), describe(IMAGE, [LBP(radius=radius), "mbp"]))


@pytest.mark.parametrize("name", samples.DESCRIPTORS)
def test_a_grid_in_tiles_equals_the_whole(name, monkeypatch):
    descriptor, images = samples.DESCRIPTORS[name], [samples.GRAVEL[:150, :200], samples.GRAVEL[-150:, :200]]
    cases = [{}, {"masks": [image > 60 for image in images]}]
    expected = [texdesc.describe_many(images, descriptor, cell_size=(50, 60), **options) for options in cases]
    monkeypatch.setattr(plan, "_SUMS_AT_ONCE", 1100)
    for options, whole in zip(cases, expected, strict=True):
        assert_allclose(texdesc.describe_many(images, descriptor, cell_size=(50, 60), **options), whole, rtol=1e-9)


@pytest.mark.parametrize("code", [2, -1, 10**6])
def test_a_code_beyond_its_part_is_an_error(code):
    with pytest.raises(ValueError, match="got a code beyond"):
        describe(IMAGE, Rises(code))


@pytest.mark.parametrize("name", samples.DESCRIPTORS)
def test_blocks_and_threads_leave_no_trace(name):
    whole, image = samples.DESCRIPTORS[name], samples.GRAVEL[:150, :200]
    (in_blocks := copy.copy(whole)).block_shape = (64, 64)
    for options in ({}, {"cell_size": 50}, {"mask": image > 60}):
        features = describe(image, in_blocks, workers=3, **options)
        assert_array_equal(features, describe(image, in_blocks, workers=1, **options))
        # The Wiener filter of robust works on patches of each block, and LBPD's filters in single precision.
        tolerance = {"robust": 2e-4, "lbpd": 1e-6}.get(name, 0)
        assert_allclose(features, describe(image, whole, **options), rtol=1e-9, atol=tolerance)


def test_every_spelling_gives_the_same():
    given = LBP(method="uniform")
    expected = describe(IMAGE, "lbp", method="uniform", radius=2)
    for spelling in (LBP(radius=2, method="uniform"), ("lbp", given.get_params() | {"radii": [2]}), lambda _: expected):
        assert_array_equal(describe(IMAGE, spelling), expected)
    assert_array_equal(describe(IMAGE, given, radius=2), expected)
    assert given == pickle.loads(pickle.dumps(given)) == LBP(method="uniform")
    given.radius = 2
    assert_array_equal(describe(IMAGE, given), expected)


def test_a_function_keeps_its_values_and_never_sees_outside_the_mask():
    assert describe(IMAGE, lambda image: [125.2, 40, -5]).tolist() == [125.2, 40, -5]
    hidden = np.where(DISC, IMAGE, np.nan)
    assert describe(hidden, lambda image: image.max(), mask=DISC) == IMAGE[DISC].max()
    assert describe(hidden, lambda image, mask: image[mask].sum(), mask=DISC) == IMAGE[DISC].sum()
    assert describe(hidden, lambda image, power=2: image.max() ** power, mask=DISC) == int(IMAGE[DISC].max()) ** 2
    assert describe(hidden, np.max, mask=DISC) == IMAGE[DISC].max()
    assert describe(IMAGE, lambda image: image.sum(), cell_size=35)[1, 1] == IMAGE[35:, 35:70].sum()
    assert describe(np.stack([IMAGE] * 3), lambda image: image.shape, channel_axis=0).tolist() == [70, 90, 3]


def test_joining():
    parts = [describe(IMAGE), describe(IMAGE, "clbp", radius=2)]
    for joined in ("robust+clbp", ["robust", CLBP()], texdesc.descriptors.Robust() + "clbp"):
        assert_array_equal(describe(IMAGE, joined, radius=2), np.concatenate(parts) / 2)
    assert_array_equal(describe(IMAGE, "lbp+glcm")[256:], describe(IMAGE, "glcm"))
    assert len(set(feature_names([LBP(), LBP()]))) == 512
    with pytest.raises(TypeError, match="no parameter 'P'"):
        describe(IMAGE, "robust+clbp", P=8)


def test_learning_is_needed_seeded_and_saved(tmp_path):
    with pytest.raises(ValueError, match=r"must be fitted first.*VZPatch\(\)\.fit"):
        describe(IMAGE, "vz_patch")
    first, second = ((VZPatch(n_textons=9) + "lbp").fit([IMAGE, IMAGE.T], ["a", "b"]) for _ in range(2))
    first.save(tmp_path / "model.npz")
    assert_array_equal(describe(IMAGE, load_model(tmp_path / "model.npz")), describe(IMAGE, second))
    with pytest.raises(ValueError, match="but a saved descriptor"):
        Gallery.load(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="cannot be saved"):
        (LBP() + np.ravel).save(tmp_path / "model.npz")


def test_a_gallery_adds_searches_and_classifies(class_folder):
    dataset = texdesc.datasets.load(class_folder)
    gallery = Gallery.build(dataset.images[::2], dataset.labels[::2], "glcm").add(
        dataset.images[:2], dataset.labels[:2]
    )
    assert len(gallery.paths) == 10
    assert gallery.paths[gallery.search(dataset.images[:2], 1).indices[:, 0]].tolist() == list(
        map(str, dataset.images[:2])
    )
    with pytest.raises(texdesc.BadImagesError) as caught:
        gallery.classify(["gone.png", texdesc.read_image(dataset.images[-1])])
    assert caught.value.result.tolist() == [dataset.labels[-1]]


@pytest.mark.parametrize("name", ["rambp", "lbp", "mbp", "ambp", "clbp", "brint", "mrelbp"])
def test_our_own_function_means_its_descriptor(name):
    assert as_descriptor(getattr(texdesc, name)) == as_descriptor(name)


def test_our_own_function_keeps_its_parameters_and_a_stage_is_refused():
    assert as_descriptor(functools.partial(texdesc.lbp, radius=2, workers=1), n_points=4) == LBP(4, 2)
    with pytest.raises(TypeError, match="bdnd is a stage of RAMBP"):
        describe(IMAGE, texdesc.bdnd)


@pytest.mark.parametrize("name", samples.DESCRIPTORS)
@pytest.mark.parametrize("value", ["false", {"a": 1}])
def test_a_parameter_of_the_wrong_type_is_an_error(name, value):
    for key in samples.DESCRIPTORS[name].get_params():
        with pytest.raises((TypeError, ValueError), match=key):
            as_descriptor(name, **{key: value})
