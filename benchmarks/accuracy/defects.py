"""The tables of docs/defects.md."""

import numpy as np
from sklearn.metrics import roc_auc_score

import texdesc
from tests.synthetic.damage import as_8bit
from texdesc import DefectDetector

from ..data.flaws import FLAWS, SMALL_CHANGES
from ..data.sets import data_folder, read_surface
from ..markdown import table


def score_surface(train, good, bad, n_draws=5):
    """The means over random choices of 20 good images: AUROC, found, false alarms, those under each small change, and
    found when a tenth of the training images are defective."""
    rows = []
    for seed in range(n_draws if len(train) > 20 else 1):
        rng = np.random.default_rng(seed)
        chosen = [train[i] for i in rng.permutation(len(train))[:20]]
        detector = DefectDetector().fit(chosen)
        of_good, of_bad = detector.score_images(good), detector.score_images(bad)
        changed = [detector.is_defective(map(change, good)).mean() for change in SMALL_CHANGES.values()]
        order, n_bad = rng.permutation(len(bad)), len(chosen) // 10
        misled = DefectDetector().fit(chosen[n_bad:] + [bad[i] for i in order[:n_bad]])
        auroc = roc_auc_score([0] * len(good) + [1] * len(bad), np.append(of_good, of_bad))
        rows.append(
            [
                auroc,
                np.mean(of_bad > 1),
                np.mean(of_good > 1),
                *changed,
                misled.is_defective(bad[i] for i in order[n_bad:]).mean(),
            ]
        )
    return 100 * np.mean(rows, axis=0)


def defects():
    surfaces = {folder.name: read_surface(folder) for folder in sorted((data_folder() / "defects").iterdir())}
    scores = {name: score_surface(*surface) for name, surface in surfaces.items()}
    counts = {name: [len(good), len(bad)] for name, (_, good, bad) in surfaces.items()}
    rows = [[name, *counts[name], *(f"{each:.0f}" for each in own)] for name, own in scores.items()]
    n_good, n_bad = np.transpose(list(counts.values()))
    columns = np.transpose(list(scores.values()))
    overall = [
        np.average(column, weights=n_bad if i in (1, len(columns) - 1) else n_good) for i, column in enumerate(columns)
    ]
    rows.append(["**all**", n_good.sum(), n_bad.sum(), "", *(f"{each:.1f}" for each in overall[1:])])
    header = ["", "good", "defective", "AUROC", "found", "false alarms", *SMALL_CHANGES, "found, misled"]
    yield "defects", table(header, rows)


def score_painted(dataset, labels):
    """The scores with axes (none or a flaw, surface, image). Of a surface's 20 upright images, ten train."""
    rng, scores = np.random.default_rng(0), []
    for label in labels:
        images = [dataset.images[i] for i in rng.permutation(dataset.train[dataset.labels[dataset.train] == label])]
        detector = DefectDetector(workers=1).fit(images[:10])
        flawed = [[as_8bit(flaw(image.astype(float), rng)) for image in images[10:]] for flaw in FLAWS.values()]
        scores.append([detector.score_images(each) for each in (images[10:], *flawed)])
    return np.swapaxes(scores, 0, 1)


def made_defects():
    dataset = texdesc.datasets.load_outex(data_folder() / "Outex_TC_00010", normalize=False)
    rows = []
    for start, name in enumerate(("even classes", "odd classes")):
        shares = 100 * np.mean(score_painted(dataset, np.unique(dataset.labels)[start::2]) > 1, axis=(1, 2))
        rows.append([name, *(f"{each:.1f}" for each in (*shares, shares[1:].mean()))])
    yield "made_defects", table(["", "no flaw", *FLAWS, "mean of the flaws"], rows)


SECTIONS = [defects, made_defects]
