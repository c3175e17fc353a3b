"""The subcommands that score descriptors."""

import sys
from pathlib import Path
from typing import Any

import click

from ..io.writing import check_destination, printable, write_csv, write_table
from . import options
from .reporting import salvage, shows_progress, spare_if_partial, tell

_USUAL_DEGRADATIONS = ("none", "salt_and_pepper", "random_impulse", "gaussian_noise", "gaussian_blur")
_DEMO_DENSITIES = (0, 0.3, 0.5, 0.7, 0.8)
_FORMATS = {"descriptor": "", "degradation": "", "level": "g", "k": "d", "accuracy": ".2f", "std": ".2f", "runs": "d"}


@click.command()
@options.many_descriptors
@options.params
@options.seed
def demo(names: tuple[str, ...], params: dict[str, Any], seed: int) -> None:
    """Classify brick, grass and gravel under heavy noise.

    Four descriptors take part, and the trained classifier.
    """
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    tell("The first run compiles the kernels, which takes a while.")
    if names:
        rows = _demo_rows(names, params, seed)
    else:
        # numba compiles on one core in each process, and the classic descriptors share few kernels with the others.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            classic = pool.submit(_demo_rows, ("lbp", "mrelbp", "rambp"), params, seed)
            rows = [*_demo_rows(("robust",), {}, seed), _classifier_row(seed)]
            rows = classic.result() + rows
    click.echo("Accuracy in % on 96 patches of brick, grass and gravel, trained on 96 clean ones\n")
    write_table(sys.stdout, [["salt and pepper", *(f"{density:.0%}" for density in _DEMO_DENSITIES)], *rows])


def _demo_rows(names: tuple[str, ...], params: dict[str, Any], seed: int) -> list[list[str]]:
    from .. import datasets, evaluation
    from ..descriptors.composite import share_parameters

    descriptors, conditions = share_parameters(names, params), {"salt_and_pepper": _DEMO_DENSITIES}
    table = evaluation.evaluate(datasets.load_demo(), descriptors, conditions, seed=seed)
    return [[name, *(f"{row['accuracy']:.1f}" for row in table if row["descriptor"] == name)] for name in descriptors]


def _classifier_row(seed: int) -> list[str]:
    from .. import TextureClassifier, datasets, evaluation

    model, conditions = TextureClassifier(random_state=seed), {"salt_and_pepper": _DEMO_DENSITIES}
    table = evaluation.evaluate(datasets.load_demo(), None, conditions, classifier=model, seed=seed)
    return ["classifier", *(f"{row['accuracy']:.1f}" for row in table)]


def _parse_degradations(_context: click.Context, _option: click.Parameter, specs: tuple[str, ...]) -> dict[str, Any]:
    levels: dict[str, Any] = {}
    for name, _, values in (spec.partition("=") for spec in specs):
        levels[name] = [*(levels.get(name) or []), *map(options.literal, filter(None, values.split(",")))] or None
    return levels or dict.fromkeys(_USUAL_DEGRADATIONS)


@click.command()
@click.argument("folder", metavar="DATASET", type=options.FOLDER)
@options.many_descriptors
@click.option(
    "--paper",
    type=click.Choice(["rambp", "brint"]),
    help="Run that paper's rows, conditions and splits, beside its figures. Each --descriptor is one more row.",
)
@click.option(
    "--degradation",
    "degradations",
    metavar="NAME[=LEVELS]",
    multiple=True,
    callback=_parse_degradations,
    help=f"{', '.join(_USUAL_DEGRADATIONS)}, motion_blur, rotation, scale, jpeg or snr, as in salt_and_pepper=0.3,0.5. "
    "Repeat for more.  [default: the first five, at typical levels]",
)
@click.option(
    "-k", default="1", show_default=True, metavar="K[,K...]", type=options.literal, help="The neighbours that vote."
)
@click.option("--metric", metavar="NAME", help="chi2, hellinger, euclidean or seuclidean.  [default: the descriptor's]")
@options.groups
@click.option("--problem", metavar="NAME", help="The problem of an Outex suite.  [default: 000]")
@click.option("--rotate", is_flag=True, help="Turn the tiles of the Brodatz sheets at random, which makes BrodatzRot.")
@click.option(
    "--split",
    metavar="NAME",
    help="fixed, leave-one-group-out, random or same-image.  [default: the first that applies]",
)
@click.option(
    "--splits",
    "n_splits",
    type=click.IntRange(1),
    help="The number of random splits.  [default: 10, or 100 for a paper]",
)
@click.option(
    "--train-size",
    metavar="NUMBER",
    type=options.literal,
    help="The training images of each class in a random split, or their share.  [default: 0.5]",
)
@click.option("--repeats", type=click.IntRange(1), help="The number of noise draws.  [default: 1, or 10 for a paper]")
@options.seed
@click.option("--per-class", is_flag=True, help="Add a column for the accuracy on each class.")
@click.option("-o", "--output", type=options.OUTPUT, help="Also write the table to this .csv file.")
@click.option("--plot", "picture", type=options.OUTPUT, help="Draw a paper's curves in this .png, .pdf or .svg file.")
@options.describing
def evaluate(
    folder: Path,
    names: tuple[str, ...],
    params: dict[str, Any],
    class_pattern: str | None,
    groups: str | None,
    masks: Path | None,
    problem: str | None,
    rotate: bool,
    paper: str | None,
    output: Path | None,
    picture: Path | None,
    channel: int | None,
    **choices: Any,
) -> None:
    """Score descriptors on a data set, clean and degraded.

    DATASET is a folder with a subfolder for each class (within train and test, if it has a split), an Outex suite, or
    the Brodatz sheets.
    """
    from .. import datasets
    from ..descriptors.composite import share_parameters
    from ..io.sources import in_channel
    from .papers import check_paper_options, run_paper

    check_paper_options(paper, picture, has_own_rows=bool(names))
    if output is not None:
        check_destination(output, (".csv",))
    descriptors = share_parameters(names or ("robust",), params)
    if rotate and (class_pattern or groups or masks or problem):
        raise click.UsageError("--rotate takes no --class-pattern, --groups, --masks or --problem.")
    if rotate:
        dataset = datasets.load_brodatz(folder, rotate=True, seed=choices["seed"])
    else:
        dataset = datasets.load(folder, labels=class_pattern, groups=groups, masks=masks, problem=problem)
    dataset.images = [in_channel(image, channel) for image in dataset.images]
    choices = {name: value for name, value in choices.items() if value is not None}
    if paper is None:
        _print_scores(dataset, descriptors, output, choices)
    else:
        run_paper(dataset, paper, descriptors if names else None, output, picture, choices)


def _print_scores(dataset: Any, descriptors: dict[str, Any], output: Path | None, choices: dict[str, Any]) -> None:
    from .. import evaluation

    table, good = salvage(evaluation.evaluate, dataset, descriptors, timed=True, progress=shows_progress(), **choices)
    tell(f"{len(dataset.labels[good])} images, {len(set(dataset.labels[good]))} classes, {table[0]['split']} split.")
    # Times stay out of the table, so that the same command always gives the same table.
    for label, (length, time) in {
        row["descriptor"]: (row["n_features"], row.pop("ms_per_image")) for row in table
    }.items():
        tell(f"{label} has {length} features, and takes {time:.2f} ms an image on one core.")
    if table[0]["split"] == "random" and dataset.groups is None:
        tell("If some images are tiles of one photograph, give --groups, or the scores will flatter.")
    by_class = [{f"class {label}": score for label, score in row.pop("per_class", {}).items()} for row in table]
    table = [row | scores for row, scores in zip(table, by_class, strict=True)]
    formats = _FORMATS | dict.fromkeys(by_class[0], ".2f")
    lines = [[format(row[key], formats[key]) for key in formats] for row in table]
    write_table(sys.stdout, [list(map(printable, formats)), *lines], n_text_columns=2)
    if output is not None:
        output = spare_if_partial(output)
        write_csv(output, [list(table[0]), *(row.values() for row in table)])
        tell(f"Wrote the table to {output}.")
