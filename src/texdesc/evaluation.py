"""Scoring descriptors on a data set, trained on clean images and tested on degraded ones."""

import threading
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._comparison import Comparison, elect, nearest_columns
from ._degradations import DEGRADATIONS, Degradation
from ._extractor import Extractor, make_extractor
from ._labels import label_codes
from ._parallel import run_all
from ._progress import progress_bar
from ._sources import blaming, is_path, load_image, load_mask, pixel_count, source_name
from ._splits import Fold, default_split, make_trials
from ._validation import Array, check_choice, check_integer, check_number, one_or_more
from .datasets import Dataset, load
from .io import PathLike
from .matching import chi2_distance

__all__ = ["evaluate"]

# Up to this size, the folds share one distance matrix.
_MAX_SHARED_DISTANCES = 2**26


class _Method(NamedTuple):
    label: str
    family: str
    params: dict[str, Any]
    describe: Callable[[Array, Any], Any]
    extractor: Extractor | None = None


class _Condition(NamedTuple):
    name: str
    level: float
    degradation: Degradation

    @property
    def is_clean(self) -> bool:
        return self.level == 0 and self.degradation in DEGRADATIONS.values()


_CLEAN = _Condition("none", 0, DEGRADATIONS["none"])


def evaluate(
    dataset: Dataset | PathLike,
    descriptors: Any = "robust",
    degradations: Mapping[Any, Any] | Sequence[str] | str = "none",
    *,
    k: int | Iterable[int] = 1,
    split: str | None = None,
    n_splits: int = 10,
    repeats: int = 1,
    seed: int = 0,
    color: bool = False,
    progress: bool = False,
    workers: int | None = None,
) -> list[dict[str, Any]]:
    """Measure χ² k-NN accuracy for each descriptor, degradation, level and `k`.

    Each image is degraded and described once for each condition and repeat, whatever the splits and `k`.

    Parameters
    ----------
    dataset : Dataset or path
        A data set, or a folder for `texdesc.datasets.load`.
    descriptors : descriptor, list of them, or dict of them by label, optional
        Each is a name, a ``(name, params)`` pair, or a function from an image to a non-negative vector.
        Where an image has a mask, a function gets it as a second argument.
        Your functions never run on two threads at once.
    degradations : dict, optional
        The levels of each degradation, as in ``{"salt_and_pepper": [0, 0.3], "gaussian_blur": 1}``. The names are
        ``"none"``, ``"salt_and_pepper"`` and ``"random_impulse"`` (by density), ``"gaussian_noise"`` (σ in 255ths
        of the image's range), ``"gaussian_blur"`` (σ in pixels) and ``"snr"`` (unclipped Gaussian noise, which
        alone degrades the training images too). A key may also be a function ``(image, level, rng)``. Names
        without levels get typical ones.
    k : int or iterable of int, optional
        The numbers of neighbours that vote.
    split : {"fixed", "random", "leave-one-group-out", "same-image"}, optional
        By default, the data set's fixed split if it has one, else leave-one-group-out if it has groups, else
        random halves of each class. Random halves keep groups whole. ``"same-image"`` tests degraded copies of
        the training images themselves, which is far easier: never quote it alone.
    n_splits : int, optional
        The number of random splits.
    repeats : int, optional
        The number of noise draws.
    seed : int, optional
        The seed of the splits and the noise. A row never depends on which other rows are asked for.
    color : bool, optional
        Describe each channel. Arrays must then have their channels last.
    progress : bool, optional
        Show a progress bar on stderr.
    workers : int, optional
        The most threads to use. By default, one for each core.

    Returns
    -------
    table : list of dict
        Rows that `pandas.DataFrame` takes, with the keys ``descriptor`` (its label), ``degradation``, ``level``,
        ``k``, ``accuracy`` and ``std`` (the mean and the standard deviation over the ``runs``, in percent),
        ``runs``, ``split``, ``family`` (the descriptor's name), and any parameters that were given.

    Examples
    --------
    >>> from texdesc.datasets import load_demo
    >>> (row,) = evaluate(load_demo(), "rambp", {"salt_and_pepper": 0.3})
    >>> row["descriptor"], row["level"], row["accuracy"] > 80
    ('rambp', 0.3, True)
    """
    if not (isinstance(dataset, Dataset) or is_path(dataset)):
        raise TypeError("dataset must be a folder's path, or texdesc.datasets.Dataset(images, labels).")
    dataset = dataset if isinstance(dataset, Dataset) else load(dataset)
    methods, conditions = _methods(descriptors, color), _conditions(degradations)
    ks = [check_integer(each, "k", 1) for each in one_or_more(list(k) if isinstance(k, Iterable) else k, "k")]
    seed, repeats = check_integer(seed, "seed", 0), check_integer(repeats, "repeats", 1)
    split = default_split(dataset) if split is None else split
    trials = make_trials(dataset, split, check_integer(n_splits, "n_splits", 1), seed)
    if split == "same-image" and any(condition.degradation.affects_training for condition in conditions):
        raise ValueError(
            'With "snr", split="same-image" would compare each noisy image with itself. Use another split.'
        )
    folds = [fold for trial in trials for fold in trial]
    if max(ks) > (fewest := min(len(fold.train) for fold in folds)):
        raise ValueError(f"k is {max(ks)}, but a split has only {fewest} training images. Lower k.")

    trained, tested = (np.unique(np.concatenate(side)) for side in zip(*folds, strict=True))
    both = np.union1d(trained, tested)
    tests_clean = any(condition.is_clean for condition in conditions)
    runs = [
        (condition, repeat, both if condition.degradation.affects_training else tested)
        for condition in conditions
        if not condition.is_clean
        for repeat in range(repeats if condition.degradation.is_random else 1)
    ]
    if not all(condition.degradation.affects_training for condition in conditions):
        runs.insert(0, (_CLEAN, 0, both if tests_clean else trained))

    classes, clean = label_codes(dataset.labels), []
    scores: dict[tuple[str, _Condition], list[Array]] = {}
    with progress_bar(sum(len(indices) for *_, indices in runs), "image", shown=progress) as advance:
        for condition, repeat, indices in runs:
            features = _describe(dataset, indices, methods, condition, (seed, repeat), color, workers, advance)
            if condition is _CLEAN:
                clean = features
                if not tests_clean:
                    continue
            references = features if condition.degradation.affects_training else clean
            for method, train, test in zip(methods, references, features, strict=True):
                scores.setdefault((method.label, condition), []).extend(
                    _score(train, test, classes, trials, ks, workers)
                )

    param_names = dict.fromkeys(name for method in methods for name in method.params)
    table = []
    for method in methods:
        for condition in conditions:
            results = np.array(scores[method.label, _CLEAN if condition.is_clean else condition])
            for each, column in zip(ks, results.T, strict=True):
                row = {"descriptor": method.label, "degradation": condition.name, "level": condition.level, "k": each}
                row |= {"accuracy": float(column.mean()), "std": float(column.std()), "runs": len(column)}
                row |= {"split": split, "family": method.family}
                table.append(row | {name: method.params.get(name) for name in param_names})
    return table


def _one_at_a_time(function: Callable[..., Any]) -> Callable[..., Any]:
    """Shield a user's function from our threads, and our images from the function."""
    lock = threading.Lock()

    def call(image: Array, *args: Any) -> Any:
        with lock:
            return np.array(function(np.array(image), *args))

    return call


def _method(spec: Any, label: str | None, color: bool) -> _Method:
    if callable(spec):
        name, function = getattr(spec, "__name__", type(spec).__name__), _one_at_a_time(spec)
        return _Method(label or name, name, {}, lambda image, mask: function(image, *(() if mask is None else (mask,))))
    name, params = spec if _is_pair(spec) else (spec, {})
    extractor = make_extractor(name, dict(params), None, -1 if color else None)
    spelt_out = f"{name}({', '.join(f'{key}={value}' for key, value in params.items())})" if params else name
    return _Method(label or spelt_out, name, dict(params), lambda image, mask: extractor(image, mask, 1), extractor)


def _is_pair(spec: Any) -> bool:
    return isinstance(spec, tuple | list) and len(spec) == 2 and isinstance(spec[1], Mapping)


def _methods(descriptors: Any, color: bool) -> list[_Method]:
    if isinstance(descriptors, Mapping):
        methods = [_method(spec, str(label), color) for label, spec in descriptors.items()]
    else:
        specs = (descriptors,) if _is_pair(descriptors) else one_or_more(descriptors, "descriptors")
        methods = [_method(spec, None, color) for spec in specs]
    if not methods or len({method.label for method in methods}) < len(methods):
        raise ValueError("descriptors must hold at least one, each with a name of its own. Label them in a dict.")
    return methods


def _conditions(degradations: Any) -> list[_Condition]:
    if not isinstance(degradations, Mapping):
        degradations = dict.fromkeys(one_or_more(degradations, "degradations"))
    conditions = []
    for key, levels in degradations.items():
        if callable(key):
            name, degradation = getattr(key, "__name__", type(key).__name__), Degradation(_one_at_a_time(key))
        else:
            name, degradation = key, DEGRADATIONS[check_choice(key, "degradation", DEGRADATIONS)]
        for level in one_or_more(degradation.default_levels if levels is None else levels, f"The levels of {name}"):
            check_number(level, f"A level of {name}", 0)
            if not callable(key):  # A bad level should fail now, and not after an hour.
                with blaming(f"{name} at level {level}"):
                    degradation.apply(np.zeros((1, 1)), level, np.random.default_rng(0))
            conditions.append(_Condition(name, level, degradation))
    if not conditions:
        raise ValueError("degradations must hold at least one value.")
    return list(dict.fromkeys(conditions))


def _describe(
    dataset: Dataset,
    indices: Array,
    methods: list[_Method],
    condition: _Condition,
    seeds: tuple[int, int],
    color: bool,
    workers: int | None,
    advance: Callable[[int], object],
) -> list[Array]:
    """For each method, a matrix with a row for each image of the data set, filled in at `indices`."""
    stream = zlib.crc32(f"{condition.name} {float(condition.level)}".encode())
    matrices: dict[str, Array] = {}

    def describe_image(index: int) -> None:
        image = load_image(dataset.images[index], -1 if color else None)
        mask = None if dataset.masks is None else load_mask(dataset.masks[index])
        with blaming(source_name(dataset.images[index], index)):
            if condition is not _CLEAN:
                image = condition.degradation.apply(
                    image, condition.level, np.random.default_rng([*seeds, stream, index])
                )
            for method in methods:
                if method.extractor and condition is _CLEAN and not color:
                    image = load_image(dataset.images[index], None, method.extractor.descriptor.repair_colour)
                vector = np.ravel(method.describe(image, mask))
                if method.label not in matrices:
                    matrices.setdefault(method.label, np.zeros((len(dataset), len(vector))))
                if len(vector) != (length := matrices[method.label].shape[1]):
                    raise ValueError(
                        f"{method.label} gives {len(vector)} features here, and {length} for another image."
                    )
                matrices[method.label][index] = vector
        advance(1)

    pixels = pixel_count(dataset.images[indices[0]])
    n_workers = min((method.extractor.batch_workers(pixels, workers) if method.extractor else 1) for method in methods)
    run_all(describe_image, indices.tolist(), n_workers)
    return [matrices[method.label] for method in methods]


def _score(
    references: Array, queries: Array, classes: Array, trials: list[list[Fold]], ks: list[int], workers: int | None
) -> list[Array]:
    """For each trial, the accuracy at each k."""
    is_shared = sum(map(len, trials)) > 1 and len(classes) ** 2 <= _MAX_SHARED_DISTANCES
    distances = chi2_distance(queries, references, workers=workers) if is_shared else None

    def count_right(train: Array, test: Array) -> Array:
        if distances is not None:
            nearest = nearest_columns(distances.take(test, axis=0).take(train, axis=1), max(ks))
        else:
            names = ("A test image's vector", "A training image's vector")
            nearest = Comparison(queries[test], references[train], names).nearest(max(ks), workers).indices
        neighbours = train[nearest]
        return np.array([(classes[elect(neighbours[:, :each], classes)] == classes[test]).sum() for each in ks])

    return [
        100 * np.sum([count_right(*fold) for fold in trial], axis=0) / sum(len(fold.test) for fold in trial)
        for trial in trials
    ]
