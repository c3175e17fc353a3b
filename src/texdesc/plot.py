"""Pictures of descriptors and their results. These need the ``plot`` extra.

Each function returns its `matplotlib.figure.Figure`. Those that draw one chart also take an `ax` to draw in.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._shared.extras import needs_extra
from ._shared.labels import as_labels
from ._shared.validation import by_position, check_image
from .descriptors.rambp.functions import adaptive_threshold, bdnd, rambp
from .io.sources import read_picture

with needs_extra("plot", "matplotlib"):
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

__all__ = [
    "accuracy_by_k",
    "accuracy_by_level",
    "accuracy_by_max_window",
    "confusion_matrix",
    "matches",
    "paper_curves",
    "precision_recall",
    "stages",
]

_LEVEL_NAMES = {
    "salt_and_pepper": "salt and pepper, density",
    "random_impulse": "random impulses, density",
    "gaussian_noise": "Gaussian noise, σ",
    "gaussian_blur": "Gaussian blur, σ",
    "motion_blur": "motion blur, length",
    "rotation": "rotation, degrees",
    "scale": "scale factor",
    "jpeg": "JPEG quality",
    "snr": "signal-to-noise ratio",
}
_MARKERS = "osD^vP<>X*h"
_MOST_UNTURNED_NAMES, _MOST_CLASSES_WITH_COUNTS, _MOST_TICKS = 5, 12, 30  # In a confusion matrix.


def stages(image: ArrayLike, *, window: int = 21, max_window: int = 5, radius: int | None = None) -> Figure:
    """Show what each stage of RAMBP makes of an image.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image.
    window, max_window, radius : int, optional
        As in `texdesc.rambp`.

    Returns
    -------
    figure : matplotlib.figure.Figure
    """
    image = check_image(image)
    clean = bdnd(image, window=window)
    threshold, window_size = adaptive_threshold(image, clean, max_window=max_window)
    codes = rambp(image, window=window, max_window=max_window, radius=radius)
    grey = {"cmap": "gray", "vmin": float(image.min()), "vmax": float(image.max())}
    panels: list[tuple[str, Any, dict[str, Any]]] = [
        ("image", image, grey),
        (f"clean pixels in white ({clean.mean():.0%})", clean, {"cmap": "gray", "vmin": 0, "vmax": 1}),
        ("threshold", threshold, grey),
        (
            "window size",
            window_size,
            {"cmap": plt.get_cmap("viridis", max_window // 2 + 1), "vmin": 0, "vmax": max_window + 1},
        ),
        ("codes", codes, {"cmap": "magma", "vmin": 0, "vmax": 255}),
    ]
    figure, axes = plt.subplots(2, 3, figsize=(9, 6), layout="constrained")
    for ax, (title, values, style) in zip(axes.flat, panels, strict=False):
        _show(ax, values, title, **style)
    figure.colorbar(axes[1, 0].images[0], ticks=range(1, max_window + 1, 2), shrink=0.7)
    axes[1, 2].stairs(np.bincount(codes.ravel(), minlength=256) / codes.size, fill=True)
    axes[1, 2].set(xlabel="code", xlim=(-4, 260), box_aspect=1)
    axes[1, 2].set_title("feature vector", fontsize="medium")
    return figure


def accuracy_by_level(results: Any, degradation: str | None = None, *, ax: Axes | None = None) -> Figure:
    """Plot accuracy against the level of a degradation, with a line for each descriptor.

    Parameters
    ----------
    results : list of dict or pandas.DataFrame
        The table from `texdesc.evaluate`.
    degradation : str, optional
        The degradation to plot. By default each gets a panel, which `ax` cannot hold.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    figure : matplotlib.figure.Figure
    """
    rows = _rows(results)
    present = list(dict.fromkeys(row["degradation"] for row in rows if row["degradation"] != "none"))
    names = present if degradation is None else [degradation]
    if not names or names[0] not in present or (ax is not None and len(names) > 1):
        raise ValueError(f"degradation must be one of those in results, which has {present}.")
    size = (min(4.5 * len(names) + 1, 15), 4)
    axes = [ax] if ax else plt.subplots(1, len(names), figsize=size, layout="constrained", squeeze=False)[1][0]
    for name, panel in zip(names, axes, strict=True):
        # Clean images are level 0 of everything but a signal-to-noise ratio, a scale and a quality.
        included = (name,) if name in ("snr", "scale", "jpeg") else (name, "none")
        chosen = [row for row in rows if row["degradation"] in included]
        figure = _plot_accuracy(chosen, "level", ("descriptor", "k"), _LEVEL_NAMES.get(name, name), panel)
        if name == "snr":
            ratios = sorted({row["level"] for row in chosen})
            panel.set_xscale("log")
            panel.set_xticks(ratios, [f"{ratio:g}" for ratio in ratios])
            panel.minorticks_off()
    return figure


def accuracy_by_k(results: Any, *, ax: Axes | None = None) -> Figure:
    """Plot accuracy against the number of neighbours, with a line for each descriptor and condition.

    Parameters
    ----------
    results : list of dict or pandas.DataFrame
        The table from `texdesc.evaluate`, with several `k`.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    figure : matplotlib.figure.Figure
    """
    return _plot_accuracy(_rows(results), "k", ("descriptor", "degradation", "level"), "neighbours, k", ax)


def accuracy_by_max_window(results: Any, *, ax: Axes | None = None) -> Figure:
    """Plot accuracy against `max_window`, with a line for each condition.

    Parameters
    ----------
    results : list of dict or pandas.DataFrame
        The table from `texdesc.evaluate`, for descriptors such as
        ``[("rambp", {"max_window": side}) for side in (3, 5, 7)]``.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    figure : matplotlib.figure.Figure
    """
    rows = [row for row in _rows(results) if (row.get("max_window") or 0) > 0]
    if not rows:
        raise ValueError('results has no max_window. Evaluate descriptors such as ("rambp", {"max_window": 7}).')
    series = ("family", "degradation", "level", "k", "window", "radius", "radii", "variant", "mapping")
    return _plot_accuracy(rows, "max_window", series, "max_window", ax)


def precision_recall(curves: Any, *, ax: Axes | None = None) -> Figure:
    """Plot precision against recall.

    Parameters
    ----------
    curves : list of dict, pandas.DataFrame or dict
        The table from `texdesc.evaluation.evaluate_retrieval`. Or else, for each label, the pair that
        `texdesc.precision_recall` returns.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    figure : matplotlib.figure.Figure
    """
    if not isinstance(curves, Mapping):
        lines = _series(_rows(curves, "recall", "evaluate_retrieval"), ("descriptor", "degradation", "level"))
        curves = {name: [[row[key] for row in rows] for key in ("precision", "recall")] for name, rows in lines.items()}
    figure, ax = _chart(ax)
    handles = [ax.plot(recall, precision, marker=".")[0] for precision, recall in curves.values()]
    ax.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    ax.grid(alpha=0.3)
    ax.legend(handles, map(_text, curves), fontsize="small")
    return figure


def paper_curves(experiment: Any) -> Figure:
    """Draw the curves of a paper's experiments, as far as they are finished.

    Parameters
    ----------
    experiment : texdesc.evaluation.PaperExperiment
        For RAMBP, they are its accuracy against the neighbours and against the window, and its retrieval. For BRINT,
        they are the accuracy against the radius, the number of scales and the noise.

    Returns
    -------
    figure : matplotlib.figure.Figure
        A panel for each.
    """
    tables = [table for table in experiment.tables if table.name in _PAPER_PANELS and experiment.rows_of(table.name)]
    if not tables:
        raise ValueError("experiment has no finished curve. Call its run method first.")
    figure, axes = plt.subplots(1, len(tables), figsize=(4.5 * len(tables), 4), layout="constrained", squeeze=False)
    for table, ax in zip(tables, axes[0], strict=True):
        _PAPER_PANELS[table.name](experiment.rows_of(table.name), ax=ax)
        ax.set_title(table.title, fontsize="medium")
    return figure


def _accuracy_by_radius(rows: list[dict[str, Any]], *, ax: Axes) -> Figure:
    rows = [row | {"radius": max(row["radii"])} for row in rows]
    return _plot_accuracy(rows, "radius", ("descriptor",), "greatest radius", ax)


_PAPER_PANELS: dict[str, Callable[..., Figure]] = {
    "rambp_k": accuracy_by_k,
    "rambp_window": accuracy_by_max_window,
    "rambp_retrieval": precision_recall,
    "brint_single": _accuracy_by_radius,
    "brint_multiple": _accuracy_by_radius,
    "brint_noise": accuracy_by_level,
}


def confusion_matrix(true: Iterable[Any], predicted: Iterable[Any], *, ax: Axes | None = None) -> Figure:
    """Show how often each class was taken for each other.

    Parameters
    ----------
    true, predicted : sequence
        The labels of the queries.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    figure : matplotlib.figure.Figure
    """
    actual = as_labels(true, "true").tolist()
    guessed = as_labels(predicted, "predicted", len(actual)).tolist()
    position = {label: i for i, label in enumerate(dict.fromkeys(actual + guessed))}
    counts = np.zeros((len(position), len(position)), int)
    np.add.at(counts, ([position[label] for label in actual], [position[label] for label in guessed]), 1)
    figure, ax = _chart(ax, (6, 5))
    figure.colorbar(ax.imshow(counts, cmap="Blues"), ax=ax, label="images", ticks=MaxNLocator(integer=True))
    ticks = range(0, len(position), len(position) // (_MOST_TICKS + 1) + 1)
    names = [_text(label) for label in position][:: ticks.step]
    ax.set_xticks(ticks, names, rotation=90 if len(position) > _MOST_UNTURNED_NAMES else 0)
    ax.set_yticks(ticks, names)
    ax.set(xlabel="predicted", ylabel="true")
    if len(position) <= _MOST_CLASSES_WITH_COUNTS:
        for (row, column), count in np.ndenumerate(counts):
            color = "white" if count > counts.max() / 2 else "black"
            ax.text(column, row, str(count), ha="center", va="center", color=color)
    return figure


def matches(
    query: Any,
    images: Sequence[Any],
    distances: Iterable[float],
    indices: Iterable[int],
    *,
    labels: Sequence[Any] | None = None,
) -> Figure:
    """Show a query beside its matches.

    Parameters
    ----------
    query : array_like or path
    images : sequence of array_like or path
        The database's images.
    distances, indices : (k,) array_like
        What `texdesc.retrieve` returns for this one query.
    labels : sequence, optional
        The database's labels, for the titles.

    Returns
    -------
    figure : matplotlib.figure.Figure
    """
    found = list(zip(np.ravel(list(distances)), np.ravel(list(indices)), strict=True))
    columns = min(len(found) + 1, 6)
    rows = len(found) // columns + 1
    figure, axes = plt.subplots(rows, columns, figsize=(1.7 * columns, 2.1 * rows), layout="constrained", squeeze=False)
    _show(axes[0, 0], _picture(query), "query", cmap="gray")
    for ax, (distance, index) in zip(axes.flat[1:], found, strict=False):
        name = f"#{index}" if labels is None else _text(by_position(labels)[index])
        _show(ax, _picture(by_position(images)[index]), f"{name}\ndistance {distance:.3f}", cmap="gray")
    for ax in axes.flat:
        ax.set_axis_off()
    return figure


def _picture(source: Any) -> Any:
    picture = read_picture(source)
    is_grey = picture.pixels.ndim == 2
    return picture.pixels if is_grey else (picture.as_rgb().pixels / picture.depth.white).clip(0, 1)


def _text(label: Any) -> str:
    """The label as plain text, which matplotlib will not take for mathematics."""
    return str(label).replace("$", r"\$")


def _show(ax: Axes, image: Any, title: str, **style: Any) -> None:
    ax.imshow(image, **style)
    ax.set_title(title, fontsize="medium")
    ax.set_axis_off()


def _chart(ax: Axes | None, size: tuple[float, float] = (5.5, 4)) -> tuple[Figure, Axes]:
    if ax is None:
        return plt.subplots(figsize=size, layout="constrained")
    return ax.figure.figure, ax


def _rows(results: Any, key: str = "accuracy", source: str = "evaluate") -> list[dict[str, Any]]:
    rows = results.to_dict("records") if hasattr(results, "to_dict") else list(results)
    if not rows or not all(isinstance(row, Mapping) and key in row for row in rows):
        raise ValueError(f"results must be the table from {source}, with at least one row.")
    return rows


def _series(rows: list[dict[str, Any]], keys: tuple[str, ...]) -> dict[str, list[dict[str, Any]]]:
    """The rows of each combination of these columns, named by those that vary."""
    varying = [key for key in keys if len({str(row.get(key)) for row in rows}) > 1] or [keys[0]]
    lines: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        words = [
            str(row[key]) if key in ("descriptor", "family", "degradation") else f"{key} {row[key]}" for key in varying
        ]
        lines.setdefault(", ".join(words), []).append(row)
    return lines


def _plot_accuracy(
    rows: list[dict[str, Any]], x: str, series: tuple[str, ...], x_label: str, ax: Axes | None
) -> Figure:
    """A line for each combination of the `series` columns."""
    lines = _series(rows, series)
    figure, ax = _chart(ax)
    handles = []
    for i, line in enumerate(lines.values()):
        position, mean, spread = np.array(sorted((row[x], row["accuracy"], row["std"]) for row in line)).T
        handles += ax.plot(position, mean, marker=_MARKERS[i % len(_MARKERS)], markersize=4)
        ax.fill_between(position, mean - spread, mean + spread, color=handles[-1].get_color(), alpha=0.2, linewidth=0)
    if x != "level":
        ax.set_xticks(sorted({row[x] for row in rows}))
    ax.set(xlabel=_text(x_label), ylabel="accuracy, %", ylim=(0, 102))
    ax.grid(alpha=0.3)
    ax.legend(handles, map(_text, lines), fontsize="small")
    return figure
