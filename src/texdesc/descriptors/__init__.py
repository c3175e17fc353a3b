"""A class for each descriptor, and what it takes to write another.

Wherever texdesc takes a `descriptor`, it takes one of these objects, its name, or a plain function.
"""

from .._engine.blocks import Block
from .._engine.fields import Codes, Part, Values
from .base import Descriptor
from .brint import BRINT
from .clbp import CLBP
from .composite import Function, Joined
from .glcm import GLCM
from .lbp import LBP
from .lbpv import LBPV
from .mbp import AMBP, MBP
from .mrelbp import MRELBP
from .rambp import RAMBP
from .registry import as_descriptor, register
from .robust import Robust
from .textons import VZPatch

for _kind in (Robust, RAMBP, LBP, MBP, AMBP, CLBP, BRINT, MRELBP, LBPV, GLCM, VZPatch):
    register(_kind)

__all__ = [
    "AMBP",
    "BRINT",
    "CLBP",
    "GLCM",
    "LBP",
    "LBPV",
    "MBP",
    "MRELBP",
    "RAMBP",
    "Block",
    "Codes",
    "Descriptor",
    "Function",
    "Joined",
    "Part",
    "Robust",
    "VZPatch",
    "Values",
    "as_descriptor",
    "register",
]
