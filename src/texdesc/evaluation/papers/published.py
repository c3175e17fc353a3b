"""The accuracies that the papers print, in %.

They are from Alkhatib and Hafiane's Tables II to V, and from Liu, Fieguth, Yang and Wei's Tables 2 to 5.
"""

import csv
from importlib.resources import files


def published_rows(table: str, set_name: str) -> dict[str, list[float]]:
    """Each method's figures in one table, for one set. A suite's figures serve each of its problems."""
    lines = (files(__package__) / "published.csv").read_text(encoding="utf-8").splitlines()
    return {
        row["method"]: [float(figure) for figure in row["accuracies"].split()]
        for row in csv.DictReader(lines)
        if row["table"] == table and row["set"] in (set_name, set_name.partition("_")[0])
    }
