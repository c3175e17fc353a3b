"""The `texdesc` command. Each subcommand imports what it needs, so that `--help` answers at once."""

import ast
import logging
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import __version__
from ._output import check_destination, printable, write_csv, write_lines, write_table

if TYPE_CHECKING:
    from ._validation import Array
    from .gallery import Gallery

_EXISTING = click.Path(exists=True, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_OUTPUT = click.Path(path_type=Path)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Report bad input in one line, without a traceback or the decoders' own chatter."""
        for decoder in ("tifffile", "imagecodecs"):
            logging.getLogger(decoder).setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module="PIL")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(
                printable(f"{error.filename}: {error.strerror}." if error.filename else str(error))
            ) from error
        except (ValueError, TypeError) as error:
            raise click.ClickException(printable(str(error))) from error


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return None if text == "none" else text


def _parse_params(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    if any("=" not in pair for pair in pairs):
        raise click.BadParameter("write it as KEY=VALUE, as in radius=6 or radii=1,2,3.")
    return {key: _literal(value) for key, _, value in (pair.partition("=") for pair in pairs)}


def _parse_degradations(_context: click.Context, _option: click.Parameter, specs: tuple[str, ...]) -> dict[str, Any]:
    levels: dict[str, Any] = {}
    for name, _, values in (spec.partition("=") for spec in specs):
        levels[name] = [*(levels.get(name) or []), *map(_literal, filter(None, values.split(",")))] or None
    return levels


_params = click.option(
    "--param",
    "params",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_parse_params,
    help="A parameter of each descriptor that takes it. Repeat for more.",
)


def _describing_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option(
            "--workers", type=click.IntRange(1), help="The most threads to use.  [default: one for each core]"
        ),
        click.option("--masks", type=_FOLDER, help="A folder of masks, matched to the images by file stem."),
        click.option("--color", is_flag=True, help="Describe each channel. By default, colour is read as grey."),
        _params,
    ):
        command = option(command)
    return command


_NAMES = "robust, rambp, lbp, mbp, ambp, clbp, brint or mrelbp"
_one_descriptor = click.option(
    "--descriptor", metavar="NAME", help=f"{_NAMES}.  [default: robust, or a saved gallery's own]"
)
_many_descriptors = click.option(
    "--descriptor", "names", metavar="NAME", multiple=True, help=f"{_NAMES}. Repeat to compare."
)
_seed = click.option(
    "--seed", default=0, show_default=True, type=click.IntRange(0), help="The seed of the noise and the splits."
)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Describe, classify and search textures, even in badly degraded images."""


@main.command()
@_many_descriptors
@_params
@_seed
def demo(names: tuple[str, ...], params: dict[str, Any], seed: int) -> None:
    """Classify brick, grass and gravel under heavy noise."""
    from .datasets import load_demo
    from .evaluation import evaluate

    click.echo("The first run compiles the kernels, which takes a few seconds.", err=True)
    densities = [0, 0.3, 0.5, 0.7, 0.8]
    descriptors = _share_params(names or ("lbp", "mrelbp", "rambp", "robust"), params)
    table = evaluate(load_demo(), descriptors, {"salt_and_pepper": densities}, seed=seed, progress=sys.stderr.isatty())
    click.echo("Accuracy in % on 96 patches of brick, grass and gravel, trained on 96 clean ones\n")
    rows = [[name, *(f"{row['accuracy']:.1f}" for row in table if row["descriptor"] == name)] for name in descriptors]
    write_table(sys.stdout, [["salt and pepper", *(f"{density:.0%}" for density in densities)], *rows])


@main.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=_EXISTING)
@click.option("-o", "--output", required=True, type=_OUTPUT, help="The file to write: .npz (a gallery) or .csv.")
@_one_descriptor
@_describing_options
def describe(paths: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Describe image files and folders, and save the features.

    An image's class is the subfolder that it lies in, or else the name of its own folder.
    """
    from ._collect import collect_images

    check_destination(output, (".npz", ".csv"))
    gallery = _build_gallery(*collect_images(paths, options["masks"]), **options)
    gallery.save(output)
    n_images, n_features = gallery.features.shape
    click.echo(printable(f"Wrote {n_images} × {n_features} {gallery.descriptor} features to {output}."), err=True)


@main.command()
@click.argument("source", metavar="GALLERY", type=_EXISTING)
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True, type=_EXISTING)
@click.option("-k", default=1, show_default=True, type=click.IntRange(1), help="The neighbours that vote.")
@_one_descriptor
@_describing_options
def classify(source: Path, queries: tuple[Path, ...], k: int, **options: Any) -> None:
    """Classify images by a gallery.

    Prints each query, its class and the distance to its nearest match.
    GALLERY is a folder with a subfolder for each class, or an .npz from `texdesc describe`.
    """
    from ._comparison import elect
    from ._labels import label_codes

    gallery, paths, distances, indices = _match(source, queries, k, **options)
    if (unlabelled := gallery.paths[gallery.labels == ""]).size:
        raise ValueError(f"{unlabelled[0]} has no class. Move it into the subfolder of its class.")
    if len(set(gallery.labels)) < 2:
        raise ValueError(f"{source} holds only one class. A gallery needs a subfolder for each class.")
    classes = gallery.labels[elect(indices, label_codes(gallery.labels))]
    write_lines(
        sys.stdout, zip(map(str, paths), classes, (f"{nearest:.6f}" for nearest in distances[:, 0]), strict=True)
    )


@main.command()
@click.argument("source", metavar="GALLERY", type=_EXISTING)
@click.argument("query", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-k", type=click.IntRange(1), help="The number of matches.  [default: 5]")
@_one_descriptor
@_describing_options
def search(source: Path, query: Path, k: int | None, **options: Any) -> None:
    """Print the best matches of a query: file, class and distance.

    GALLERY is a folder of images, or an .npz from `texdesc describe`.
    """
    gallery, _, (distances,), (indices,) = _match(source, (query,), k, **options)
    write_lines(
        sys.stdout, zip(gallery.paths[indices], gallery.labels[indices], (f"{d:.6f}" for d in distances), strict=True)
    )


@main.command()
@click.argument("folder", metavar="DATASET", type=_FOLDER)
@_many_descriptors
@click.option(
    "--degradation",
    "degradations",
    metavar="NAME[=LEVELS]",
    multiple=True,
    callback=_parse_degradations,
    help="none, salt_and_pepper, random_impulse, gaussian_noise, gaussian_blur or snr, as in salt_and_pepper=0.3,0.5. "
    "Repeat for more.  [default: the first five, at typical levels]",
)
@click.option("-k", "ks", default="1", show_default=True, metavar="K[,K...]", help="The neighbours that vote.")
@click.option(
    "--groups",
    metavar="REGEX",
    help="Finds an image's group in its name, as '(.*)_tile' does. No group straddles a split.",
)
@click.option(
    "--split",
    metavar="NAME",
    help="fixed, leave-one-group-out, random or same-image.  [default: the first that applies]",
)
@click.option(
    "--splits", "n_splits", default=10, show_default=True, type=click.IntRange(1), help="The number of random splits."
)
@click.option("--repeats", default=1, show_default=True, type=click.IntRange(1), help="The number of noise draws.")
@_seed
@click.option("-o", "--output", type=_OUTPUT, help="Also write the table to this .csv file.")
@_describing_options
def evaluate(
    folder: Path,
    names: tuple[str, ...],
    degradations: dict[str, Any],
    ks: str,
    groups: str | None,
    output: Path | None,
    params: dict[str, Any],
    masks: Path | None,
    **options: Any,
) -> None:
    """Score descriptors on a data set, clean and degraded.

    DATASET is a folder with a subfolder for each class, an Outex suite, or the Brodatz sheets.
    """
    from . import datasets, evaluation
    from ._collect import require_masks, without_masks

    if output is not None:
        check_destination(output, (".csv",))
    descriptors = _share_params(names or ("robust",), params)
    dataset = datasets.load(folder) if groups is None and masks is None else datasets.load_folder(folder, groups=groups)
    if masks is not None and len(without_masks(list(dataset.images), masks)) < len(dataset):
        raise ValueError(f"{masks} lies in {folder}, where it would count as a class. Move it out.")
    dataset.masks = require_masks(dataset.images, masks)
    degradations = degradations or dict.fromkeys(
        ["none", "salt_and_pepper", "random_impulse", "gaussian_noise", "gaussian_blur"]
    )
    table = evaluation.evaluate(
        dataset, descriptors, degradations, k=_literal(ks), progress=sys.stderr.isatty(), **options
    )
    click.echo(f"{len(dataset)} images, {len(set(dataset.labels))} classes, {table[0]['split']} split.", err=True)
    if table[0]["split"] == "random" and dataset.groups is None:
        click.echo("If some images are tiles of one photograph, give --groups, or the scores will flatter.", err=True)
    formats = {
        "descriptor": "",
        "degradation": "",
        "level": "g",
        "k": "d",
        "accuracy": ".2f",
        "std": ".2f",
        "runs": "d",
    }
    write_table(sys.stdout, [list(formats), *([format(row[key], formats[key]) for key in formats] for row in table)], 2)
    if output is not None:
        write_csv(output, [list(table[0]), *(row.values() for row in table)])


def _share_params(names: tuple[str, ...], params: dict[str, Any]) -> dict[str, tuple[str, dict[str, Any]]]:
    """Give each descriptor the parameters that it takes. One that none takes is left in, to be refused by name."""
    from ._descriptors import make_descriptor

    known = {name: make_descriptor(name, {}).params for name in names}
    unknown = {key for key in params if not any(key in keys for keys in known.values())}
    return {
        name: (name, {key: params[key] for key in params if key in known[name] or key in unknown}) for name in names
    }


def _build_gallery(
    paths: list[Path],
    labels: list[str],
    descriptor: str | None,
    params: dict[str, Any],
    color: bool,
    masks: Path | None,
    workers: int | None,
) -> "Gallery":
    from ._collect import require_masks
    from .gallery import Gallery

    regions, progress = require_masks(paths, masks), sys.stderr.isatty()
    return Gallery.build(
        paths, labels, descriptor or "robust", params, color=color, masks=regions, progress=progress, workers=workers
    )


def _open_gallery(source: Path, descriptor: str | None, params: dict[str, Any], color: bool) -> "Gallery":
    from ._descriptors import make_descriptor
    from .gallery import Gallery

    gallery = Gallery.load(source)
    name = descriptor or gallery.descriptor
    asked = make_descriptor(name, params).params
    changed = {key for key, value in make_descriptor(name, {}).params.items() if asked[key] != value}
    compared = changed | {"radii" if key == "radius" and "radii" in asked else key for key in params}
    if (
        name != gallery.descriptor
        or any(asked[key] != gallery.params[key] for key in compared)
        or color > gallery.color
    ):
        raise ValueError(
            f"{source} holds {'colour' if gallery.color else 'grey'} {gallery.descriptor} features with "
            f"{gallery.params}, which cannot be compared with those asked for. "
            "Leave out --descriptor, --param and --color, or describe it again."
        )
    return gallery


def _match(
    source: Path, queries: tuple[Path, ...], k: int | None, masks: Path | None, workers: int | None, **choice: Any
) -> "tuple[Gallery, list[Path], Array, Array]":
    """The gallery, the query files, and their nearest distances and indices."""
    from ._collect import collect_images, find_masks, require_masks
    from .matching import retrieve

    paths = collect_images(queries, masks)[0]
    query_masks = require_masks(paths, masks)
    if source.is_dir():
        members, labels = collect_images([source], masks)
        # The gallery is masked too if the folder has masks for it, beyond those of the queries.
        has_masks = masks is not None and bool(set(find_masks(members, masks)) - {None, *(query_masks or ())})
        gallery = _build_gallery(members, labels, masks=masks if has_masks else None, workers=workers, **choice)
    else:
        gallery = _open_gallery(source, **choice)
    features = gallery.describe(paths, masks=query_masks, progress=sys.stderr.isatty(), workers=workers)
    distances, indices = retrieve(gallery.features, features, k or min(5, len(gallery.paths)), workers=workers)
    return gallery, paths, distances, indices
