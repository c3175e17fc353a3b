"""Tables and charts of scores."""

import functools

import texdesc

from ..markdown import DOCS, table

LABELS = {
    "none": "clean",
    "salt_and_pepper": "s&p {:.0%}",
    "random_impulse": "impulse {:.0%}",
    "gaussian_noise": "noise {}",
    "gaussian_blur": "blur {}",
    "snr": "SNR {}",
    "mixed": "mixed {}",
    "motion_blur": "motion {}",
    "jpeg": "JPEG {}",
    "scale": "scale {}",
    "gamma": "gamma {}",
}
evaluate = functools.partial(texdesc.evaluate, n_splits=100, workers=1)


def headings(conditions):
    return [
        LABELS[getattr(key, "__name__", key)].format(level) for key, levels in conditions.items() for level in levels
    ]


def by_descriptor(rows):
    scores = {}
    for row in rows:
        scores.setdefault(row["descriptor"], []).append(row["accuracy"])
    return scores


def score_table(header, scores, printed=None, digits=1):
    """A row for each descriptor. Published figures follow in brackets."""
    rows = []
    for name, values in scores.items():
        cells = [f"{value:.{digits}f}" for value in values]
        if name in (printed or {}):
            cells = [f"{cell} ({value:.{digits}f})" for cell, value in zip(cells, printed[name], strict=False)] + cells[
                len(printed[name]) :
            ]
        rows.append([name, *cells])
    return table(["", *header], rows)


def save(name, figure):
    figure.savefig(DOCS / "charts" / f"{name}.png", dpi=90)


def tables_of(section):
    """The names and texts of a section's tables. Charts are saved as they are drawn."""
    return list(section() or ())
