import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import samples
from numpy.testing import assert_array_equal

from texdesc import bdnd, evaluate, plot, rambp
from texdesc.datasets import load_demo

DEMO = load_demo()


@pytest.fixture(autouse=True)
def draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


@pytest.fixture(scope="module")
def table():
    descriptors = [("rambp", {"max_window": side}) for side in (3, 5)]
    return evaluate(DEMO, descriptors, {"none": 0, "salt_and_pepper": 0.6, "gaussian_blur": 2}, k=[1, 3])


def test_stages():
    image = samples.GRAVEL[:50, :60]
    axes = plot.stages(image, max_window=7).axes
    assert_array_equal(axes[1].images[0].get_array(), bdnd(image))
    assert_array_equal(axes[4].images[0].get_array(), rambp(image, max_window=7))


@pytest.mark.parametrize("convert", [list, pd.DataFrame])
def test_accuracy_curves(table, convert):
    def first_line(figure):
        return figure.axes[0].lines[0].get_xydata().tolist(), len(figure.axes[0].lines)

    scores = [row["accuracy"] for row in table]
    assert first_line(plot.accuracy_by_level(convert(table))) == ([[0, scores[0]], [0.6, scores[2]]], 4)
    assert first_line(plot.accuracy_by_k(convert(table))) == ([[1, scores[0]], [3, scores[1]]], 6)
    assert first_line(plot.accuracy_by_max_window(convert(table))) == ([[3, scores[0]], [5, scores[6]]], 6)
    with pytest.raises(ValueError, match="degradation must be one of"):
        plot.accuracy_by_level(table, "snr")


def test_precision_recall_in_given_axes():
    figure, ax = plt.subplots()
    assert plot.precision_recall({"_$x^$": ([1, 0.5], [0.1, 0.2])}, ax=ax) is figure
    assert ax.lines[0].get_xydata().tolist() == [[0.1, 1], [0.2, 0.5]]
    assert len(ax.get_legend().get_texts()) == 1


def test_confusion_matrix():
    ax = plot.confusion_matrix(["a", "a", "$b^$"], ["a", "$b^$", "$b^$"]).axes[0]
    assert_array_equal(ax.images[0].get_array(), [[1, 1], [0, 1]])


def test_matches():
    axes = plot.matches(DEMO.images[0], DEMO.images, np.arange(7) / 10, range(100, 107), labels=DEMO.labels).axes
    assert axes[7].get_title() == "grass\ndistance 0.600"
    assert_array_equal(axes[7].images[0].get_array(), DEMO.images[106])
