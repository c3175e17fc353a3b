import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from packaging.version import parse as parse_version
from skimage import data
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import texdesc
from texdesc import describe_many, knn_classify
from texdesc.datasets import load_demo, load_folder
from texdesc.descriptors import LBP, VZPatch, as_descriptor
from texdesc.sklearn import Chi2Classifier, TextureFeatures

DEMO = load_demo()
IMAGES, LABELS = DEMO.images[::4], DEMO.labels[::4]


@parametrize_with_checks([Chi2Classifier()])
def test_classifier_follows_the_conventions(estimator, check):
    check(estimator)


def test_classifier_votes_as_knn_classify_does():
    features = describe_many(DEMO.images, "mbp")
    model = Chi2Classifier(4).fit(features[::4], LABELS)
    assert_array_equal(model.predict(features), knn_classify(features[::4], LABELS, features, 4))
    shares = Chi2Classifier(3).fit(np.eye(4), list("abbc")).predict_proba([[3, 2, 1, 0]])
    assert_allclose(shares, [[1 / 3, 2 / 3, 0]])


def test_classifier_refuses_masked_arrays():
    masked = np.ma.masked_equal(np.eye(2), 0)
    for call in (
        lambda: Chi2Classifier().fit(masked, [0, 1]),
        lambda: Chi2Classifier().fit(np.eye(2), [0, 1]).predict(masked),
    ):
        with pytest.raises(TypeError, match="X is a masked array"):
            call()


def test_parallel_grid_search_clone_and_pickle():
    pipeline = make_pipeline(TextureFeatures("lbp"), Chi2Classifier())
    grid = {"texturefeatures__params": [{"n_points": 1}, {"method": "uniform"}], "chi2classifier__n_neighbors": [1, 3]}
    search = GridSearchCV(pipeline, grid, cv=3, n_jobs=2, error_score="raise").fit(IMAGES, LABELS)
    assert search.best_params_["texturefeatures__params"] == {"method": "uniform"}
    expected = search.predict_proba(DEMO.images)
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict_proba(DEMO.images), expected)
    assert_array_equal(clone(search.best_estimator_).fit(IMAGES, LABELS).predict_proba(DEMO.images), expected)


@pytest.mark.parametrize(("options", "length"), [({}, 256), ({"cell_size": 32}, 1024)])
def test_feature_names(options, length):
    transformer = TextureFeatures("rambp", **options)
    assert transformer.fit(IMAGES).get_feature_names_out()[-1] == (
        "rambp_code255_row1_column1" if options else "rambp_code255"
    )
    assert transformer.set_output(transform="pandas").fit_transform(IMAGES).shape == (48, length)


def test_paths_in_a_series_or_a_table(class_folder):
    paths = load_folder(class_folder).images
    for X in (pd.Series(paths), pd.DataFrame({"file": list(map(str, paths))}), iter(paths)):
        assert_array_equal(TextureFeatures("lbp").fit_transform(X), describe_many(paths, "lbp"))


def test_votes_agree_with_probabilities():
    features = np.random.default_rng(0).random((90, 8))
    for k in (2, 3, 4):
        model = Chi2Classifier(k).fit(features[:60], np.arange(60) % 3)
        assert_array_equal(model.predict_proba(features[60:]).argmax(axis=1), model.predict(features[60:]))


def test_cells_from_a_generator_and_never_more_columns_than_names():
    transformer = TextureFeatures("lbp", cell_size=32).fit(iter(IMAGES))
    assert transformer.transform(iter(IMAGES)).shape == (48, len(transformer.get_feature_names_out()))
    with pytest.raises(ValueError, match="same number of channels and cells"):
        transformer.transform([np.tile(IMAGES[0], 2)])


@pytest.mark.parametrize(
    ("descriptor", "key"),
    [("lbp", "n_points"), (LBP(), "n_points"), ("lbp+mbp", "n_points"), (LBP() + "mbp", "lbp__n_points")],
)
def test_searching_one_parameter_of_a_descriptor(descriptor, key):
    pipeline, key = make_pipeline(TextureFeatures(descriptor), Chi2Classifier()), f"texturefeatures__descriptor__{key}"
    search = GridSearchCV(pipeline, {key: [2, 4]}, cv=2, error_score="raise").fit(IMAGES, LABELS)
    assert search.best_estimator_[0].descriptor_.members[0].n_points == search.best_params_[key]
    assert as_descriptor(descriptor).members[0].n_points == 8


def test_learning_functions_and_channels_have_telling_names():
    def brightness(image):
        return image.mean(axis=(0, 1))

    given, color = VZPatch(window=3, n_textons=2), [np.dstack([image, image.T]) for image in IMAGES]
    transformer = TextureFeatures([given, brightness, "glcm"], channel_axis=-1).set_output(transform="pandas")
    table = transformer.fit_transform(iter(color), LABELS)
    assert list(table.columns[[0, 11, 12, 13, -1]]) == [
        "vz_patch_texton0_c0",
        "vz_patch_texton5_c1",
        "brightness_0",
        "brightness_1",
        "glcm_info_corr2_c1",
    ]
    assert_array_equal(clone(transformer).fit(color, LABELS).transform(color), table)
    assert not given.learnt


def half_hidden():
    """Tiles whose class shows only inside their masks. Outside lies the other class, and more of it."""
    mask = np.zeros((64, 64), bool)
    mask[:, :24] = True
    tiles = [[load()[:64, x : x + 64] for x in range(0, 384, 64)] for load in (data.brick, data.grass)]
    images = [np.where(mask, own, other) for k in (0, 1) for own, other in zip(tiles[k], tiles[1 - k], strict=True)]
    return images, [0] * 6 + [1] * 6, [mask] * 12


MODELS = [
    texdesc.TextureClassifier("clbp", augment=False),
    make_pipeline(TextureFeatures("clbp"), Chi2Classifier()),
]


@pytest.mark.parametrize("model", MODELS)
def test_masks_reach_fit_and_score(model):
    images, labels, masks = half_hidden()
    with sklearn.config_context(enable_metadata_routing=True):
        # Before 1.8, scikit-learn's default scorer routes nothing to a pipeline.
        if isinstance(model, texdesc.TextureClassifier) or parse_version(sklearn.__version__) >= parse_version("1.8"):
            assert cross_val_score(model, images, labels, cv=2, params={"masks": masks}).min() == 1
        assert clone(model).fit(images, labels, masks=masks).score(images, labels) < 0.6
    assert cross_val_score(model, list(zip(images, masks, strict=True)), labels, cv=2, scoring="accuracy").min() == 1


def test_the_transformer_takes_masks():
    images, labels, masks = half_hidden()
    expected = texdesc.describe_many(images, "lbp", masks=masks)
    assert_array_equal(TextureFeatures("lbp").fit_transform(images, labels, masks=masks), expected)
    assert_array_equal(TextureFeatures("lbp").transform(images, masks=masks), expected)


@pytest.mark.parametrize(
    ("model", "method"),
    [(MODELS[0], "predict_proba"), (TextureFeatures("dlbp"), "transform"), (texdesc.DefectDetector(), "score_images")],
)
def test_every_model_is_cloned_pickled_and_called_by_keyword(model, method):
    images, labels, _ = half_hidden()
    labels = labels if method != "score_images" else None
    fitted = clone(model).fit(X=images, y=labels)
    twin = pickle.loads(pickle.dumps(clone(fitted).fit(images, labels)))
    assert_array_equal(getattr(fitted, method)(X=images), getattr(twin, method)(images))


def test_evaluate_scores_a_classifier_of_images():
    demo, model = texdesc.datasets.load_demo(), texdesc.TextureClassifier("lbp", augment=False)
    train, test = ([demo.images[i] for i in side] for side in (demo.train, demo.test))
    fitted = clone(model).fit(train, demo.labels[demo.train])
    clean, blurred = texdesc.evaluate(demo, degradations={"gaussian_blur": [0, 1]}, classifier=model)
    assert clean["accuracy"] == pytest.approx(100 * fitted.score(test, demo.labels[demo.test]))
    queries = [texdesc.noise.gaussian_blur(image, 1) for image in test]
    assert blurred["accuracy"] == pytest.approx(100 * fitted.score(queries, demo.labels[demo.test]))
    rows = texdesc.evaluate(demo, ["lbp", "color"], classifier=model)
    assert [row["descriptor"] for row in rows] == ["lbp", "color"]
    assert rows[0]["accuracy"] == clean["accuracy"] != rows[1]["accuracy"]
