"""Regenerate the manual's tables and charts of accuracy, from the data in TEXDESC_DATA.

python -m benchmarks.accuracy [SECTION...]
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor

from ..markdown import choose, place
from . import classifier, defects, papers, robust, segmentation, volumes
from .scoring import tables_of

SECTIONS = [each for page in (papers, robust, classifier, segmentation, defects, volumes) for each in page.SECTIONS]


def main(names):
    sections = choose(SECTIONS, names)
    if "TEXDESC_DATA" not in os.environ:
        sys.exit("Set TEXDESC_DATA to the folder that holds Outex_TC_00010, brodatz, usptex and neu.")
    with ProcessPoolExecutor() as pool:
        for section, tables in zip(sections, pool.map(tables_of, sections), strict=True):
            for name, text in tables:
                place(name, text)
            print("Finished", section.__name__, file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1:])
