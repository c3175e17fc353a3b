"""Mosaics of textures, scribbles on regions, and the scores of a segmentation."""

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment


def layout(n_regions, rng, side=512):
    """Cells around well-spread points, with wavy borders."""
    points = [rng.uniform(0, side, 2)]
    while len(points) < n_regions:
        candidates = rng.uniform(0, side, (12, 1, 2))
        points.append(candidates[np.linalg.norm(candidates - points, axis=2).min(axis=1).argmax(), 0])
    waves = ndimage.gaussian_filter(rng.normal(size=(2, side // 4, side // 4)), (0, 5, 5), mode="wrap")
    y, x = np.indices((side, side)) + ndimage.zoom(9 * waves / waves.std(), (1, 4, 4), order=1)
    return np.argmin([np.hypot(y - row, x - column) for row, column in points], axis=0) + 1


def paste(textures, truth):
    """Every region gets the same mean."""
    mosaic = np.zeros(truth.shape)
    for label, texture in enumerate(textures, 1):
        values = texture[: truth.shape[0], : truth.shape[1]][truth == label]
        mosaic[truth == label] = values - values.mean()
    return np.rint(128 + mosaic * min(1, 127 / np.quantile(np.abs(mosaic), 0.999))).clip(0, 255).astype(np.uint8)


def crosses(truth, arm=20):
    """A cross of thin lines in the middle of each region."""
    markers = np.zeros_like(truth)
    for label in range(1, truth.max() + 1):
        depth = ndimage.distance_transform_edt(np.pad(truth == label, 1))[1:-1, 1:-1]
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        reach = min(arm, int(depth.max()) - 1)
        markers[y, x - reach : x + reach + 1] = markers[y - reach : y + reach + 1, x] = label
    return markers


def share_right(labels, truth):
    """In %, under the best one-to-one matching of the labels."""
    table = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(table, (labels, truth), 1)
    return 100 * table[linear_sum_assignment(table, maximize=True)].sum() / truth.size


def strokes(truth, seed=0, count=6):
    """For each class, strokes of 3×41 pixels, upright and level in turn, less what lies on other classes."""
    rng, marks = np.random.default_rng(seed), np.zeros_like(truth)
    rows, columns = np.ogrid[: truth.shape[0], : truth.shape[1]]
    for label in np.unique(truth[truth > 0]):
        centres = np.argwhere(ndimage.binary_erosion(is_own := truth == label))
        for i, (row, column) in enumerate(centres[rng.integers(len(centres), size=count)] if len(centres) else ()):
            down, across = (1, 20) if i % 2 else (20, 1)
            marks[(abs(rows - row) <= down) & (abs(columns - column) <= across) & is_own] = label
    return marks


def mean_iou(answers, truths):
    """In %: the mean over the classes of the intersection over the union, for all images together."""
    answer, truth = (np.concatenate([labels.ravel() for labels in each]) for each in (answers, truths))
    pairs = [(answer[truth > 0] == label, truth[truth > 0] == label) for label in np.unique(truth[truth > 0])]
    return 100 * np.mean([np.sum(found & true) / np.sum(found | true) for found, true in pairs])
