"""The `texdesc` command: parsing and printing. Subcommands import what they need, so that `--help` answers at once."""

import click

from .. import __version__
from .classifying import classify, train
from .galleries import describe, search
from .inspecting import inspect
from .reporting import Commands
from .scoring import demo, evaluate
from .segmenting import segment


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Classify, search, segment, inspect and measure textures, even in badly degraded images."""


for _command in (demo, train, classify, describe, search, segment, inspect, evaluate):
    main.add_command(_command)
