"""The subcommands that train a classifier and classify."""

import math
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..io.folders import collect_images
from ..io.writing import check_destination, printable, write_lines, write_table
from . import options
from .galleries import batch_options_for, find_gallery
from .reporting import salvage, shows_progress, spare_if_partial, tell
from .segmenting import train_pixels

if TYPE_CHECKING:
    from .._models.classifier import TextureClassifier

_MOST_CONFUSIONS = 10


@click.command()
@click.argument("folder", type=options.FOLDER)
@click.option("-o", "--output", required=True, type=options.OUTPUT, help="The model to write, an .npz file.")
@click.option("--labels", type=options.FOLDER, help="A folder of scribbles or label images, to classify pixels.")
@click.option("--descriptor", metavar="NAME", help="Descriptors joined by +.  [default: robust+clbp+letrist+color]")
@options.params
@click.option("--augment/--no-augment", default=True, help="Also learn from changed copies.  [default: augment]")
@click.option("--copies", metavar="KIND,...", help="Only these kinds of copy, such as rotation,light,jpeg.")
@options.class_pattern
@options.groups
@options.masks
@options.channel
@options.seed
@options.workers
def train(
    folder: Path,
    output: Path,
    labels: Path | None,
    descriptor: str | None,
    params: dict[str, Any],
    augment: bool,
    copies: str | None,
    seed: int,
    workers: int | None,
    channel: int | None,
    class_pattern: str | None,
    **layout: Any,
) -> None:
    """Train a classifier on clean images, and save it.

    FOLDER has a subfolder for each class. If those lie within train and test, it learns from train alone.
    Prints the accuracy on held-out images, and the classes that it confuses.

    With --labels, it learns the classes of pixels instead, for `texdesc segment --model`. Each label file has the stem
    of its image in FOLDER, and 0 is unmarked.
    """
    check_destination(output, (".npz",))
    if labels is not None:
        if descriptor or params or copies or class_pattern or layout["groups"] or not augment:
            raise ValueError("Beside --labels, the only options are --masks, --channel, --seed and --workers.")
        train_pixels(folder, labels, layout["masks"], output, channel=channel, random_state=seed, workers=workers)
        return

    import numpy as np

    from .. import datasets
    from .._models.classifier import TextureClassifier
    from ..descriptors import as_descriptor

    chosen = as_descriptor(descriptor or TextureClassifier.DEFAULT, **params)
    dataset = datasets.load(folder, labels=class_pattern, **layout)
    dataset = dataset if dataset.train is None else dataset.select(np.sort(dataset.train))
    kinds = copies.split(",") if augment and copies else augment
    model = TextureClassifier(
        chosen, augment=kinds, channel=channel, random_state=seed, progress=shows_progress(), workers=workers
    )
    _, good = salvage(model.fit, dataset.images, dataset.labels, dataset.groups, masks=dataset.masks)
    output = spare_if_partial(output)
    model.save(output)

    mode = "colour and texture" if model.uses_color_ else "texture alone"
    tell(f"Learnt {len(model.classes_)} classes from {len(dataset.labels[good])} images, by {mode}. Wrote {output}.")
    if dataset.groups is None:
        tell("If some images are tiles of one photograph, give --groups, or the accuracy will flatter.")
    for kind, names in model.left_out_.items():
        tell(f"Left out the {kind} copies of {printable(', '.join(map(str, names)))}, which made them alike.")
    _print_validation(model, len(set(Counter(dataset.labels[good].tolist()).values())) > 1)
    for position in model.suspects_:
        click.echo(f"Looks mislabelled: {printable(str(dataset.images[position]))}")


def _print_validation(model: "TextureClassifier", are_classes_unequal: bool) -> None:
    if math.isnan(model.cv_accuracy_):
        click.echo("Cross-validated accuracy: not known, since no class has two different images or groups.")
        return
    click.echo(f"Cross-validated accuracy: {model.cv_accuracy_:.1%}")
    if are_classes_unequal:
        click.echo(f"Balanced accuracy: {model.cv_balanced_accuracy_:.1%}")
    recalls = [
        [printable(str(name)), "not known" if math.isnan(recall) else f"{recall:.0%}"]
        for name, recall in zip(model.classes_, model.recalls_, strict=True)
    ]
    write_table(sys.stdout, [["class", "recall"], *recalls], n_text_columns=1)
    if not model.confusions_:
        click.echo("No classes were confused.")
        return
    rows = [[printable(str(cell)) for cell in row] for row in model.confusions_[:_MOST_CONFUSIONS]]
    write_table(sys.stdout, [["class", "confused with", "times"], *rows], n_text_columns=2)


@click.command()
@click.argument("source", metavar="MODEL", type=options.EXISTING)
@options.paths("queries", "QUERY...")
@click.option("-k", type=click.IntRange(1), help="The neighbours that vote in a gallery.  [default: 1]")
@options.one_descriptor
@options.describing
def classify(source: Path, queries: list[Path], k: int | None, masks: Path | None, **choices: Any) -> None:
    """Classify images by a trained model, or by a gallery.

    With an .npz from `texdesc train`, prints each query, its likeliest class, the confidence in that, and "known" or
    "unknown". The confidence supposes that the query is of one of the classes.

    With a gallery, prints each query, its class and the distance to its nearest match. A gallery is a folder with a
    subfolder for each class, or an .npz from `texdesc describe`.
    """
    import numpy as np

    from ..io.archives import kind_of

    paths = collect_images(queries, None, masks)[0]
    batch_options = batch_options_for(paths, masks, choices["workers"])
    if kind_of(source) == "classifier":
        if k or any(choices[key] for key in ("descriptor", "params", "color", "class_pattern")):
            raise ValueError(
                f"{source} is a trained model. Of the options, it takes only --masks, --channel and --workers."
            )
        channel = {} if choices["channel"] is None else {"channel": choices["channel"]}
        columns, good = _by_model(source, paths, **batch_options, **channel)
    else:
        gallery = find_gallery(source, paths, masks, **choices)
        gallery.check_classes()
        matches, good = salvage(gallery.search, paths, k or 1, **batch_options)
        columns = [gallery.vote(matches), [f"{distance:.6f}" for distance in matches.distances[:, 0]]]
    write_lines(sys.stdout, zip(np.array(paths, str)[good], *columns, strict=True))


def _by_model(source: Path, paths: list[Path], masks: Any, **settings: Any) -> tuple[list[Any], Any]:
    from .._models.loading import load_model

    report, good = salvage(load_model(source).set_params(**settings).report, paths, masks=masks)
    confidences = [f"{confidence:.3f}" for confidence in report["confidence"]]
    return [report["label"], confidences, ["known" if each else "unknown" for each in report["is_known"]]], good
