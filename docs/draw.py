"""Save the first figure of some examples in `charts`, for pages that are also read unbuilt.

python docs/draw.py [NAME...]
"""

import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parent
NAMES = ("overview", "classify", "search", "pixels", "segment", "defects", "measure", "compare", "stages")

plt.switch_backend("Agg")
plt.show = lambda: None
for name in sys.argv[1:] or NAMES:
    (example,) = DOCS.glob(f"examples/plot_?_{name}.py")
    runpy.run_path(str(example))
    plt.figure(plt.get_fignums()[0]).savefig(DOCS / "charts" / f"{name}.png", dpi=80)
    plt.close("all")
