"""The arguments and options that subcommands share."""

import ast
import glob
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
OUTPUT = click.Path(path_type=Path)

#: Listed here, since asking the register would import numba.
DESCRIPTOR_NAMES = (
    "robust rambp lbp mbp ambp clbp brint mrelbp letrist ilbp mdlbp rlbp ntlbp clbc ltp lpq lbpv lbpd ngf color "
    "glcm glrlm glszm gldzm ngtdm ngldm ibsi "
    "sslbp lbp_var dlbp dis vz_mr8 vz_patch fisher"
).split()
_NAMES = f"{', '.join(DESCRIPTOR_NAMES)}, or several joined by +"
_WORDS = {"none": None, "true": True, "false": False}


def _expand(_context: click.Context, _argument: click.Parameter, patterns: tuple[str, ...]) -> list[Path]:
    """Windows shells leave wildcards to the program. A path that does not exist is reported with the bad files."""
    paths = []
    for pattern in patterns:
        is_wildcard = sys.platform == "win32" and not os.path.lexists(pattern)
        paths += (sorted(glob.glob(pattern, recursive=True)) if is_wildcard else []) or [pattern]  # noqa: PTH207
    return list(map(Path, paths))


def paths(name: str, metavar: str, *, required: bool = True) -> Any:
    return click.argument(name, metavar=metavar, nargs=-1, required=required, callback=_expand)


def literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return _WORDS.get(text.lower(), text)


def _parse_params(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    if any("=" not in pair for pair in pairs):
        raise click.BadParameter("write it as KEY=VALUE, as in radius=6 or radii=1,2,3.")
    return {key: literal(value) for key, _, value in (pair.partition("=") for pair in pairs)}


params = click.option(
    "--param",
    "params",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_parse_params,
    help="A parameter of each descriptor that takes it. Repeat for more.",
)
one_descriptor = click.option(
    "--descriptor", metavar="NAME", help=f"{_NAMES}.  [default: robust, or a saved gallery's own]"
)
many_descriptors = click.option(
    "--descriptor", "names", metavar="NAME", multiple=True, help=f"{_NAMES}. Repeat to compare."
)
seed = click.option(
    "--seed", default=0, show_default=True, type=click.IntRange(0), help="The seed of the noise and the splits."
)
workers = click.option(
    "--workers", type=click.IntRange(1), help="The most threads to use.  [default: one for each core]"
)
masks = click.option("--masks", type=FOLDER, help="A folder of masks, matched to the images by file stem.")
class_pattern = click.option(
    "--class-pattern", metavar="REGEX", help="Finds an image's class in its file name, as '(.*)_' does in oak_12.png."
)
groups = click.option(
    "--groups",
    metavar="REGEX",
    help="Finds an image's group in its name, as '(.*)_tile' does. No group straddles a split.",
)
channel = click.option(
    "--channel",
    type=click.IntRange(0),
    help="The one channel to read of each file, from 0.  [default: a saved model's]",
)
color = click.option("--color", is_flag=True, help="Describe each channel. By default, colour is read as grey.")


def describing(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in (workers, masks, class_pattern, channel, color, params):
        command = option(command)
    return command
