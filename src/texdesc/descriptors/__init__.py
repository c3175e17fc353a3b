"""A class for each descriptor, and what it takes to write another.

Wherever texdesc takes a `descriptor`, it takes one of these objects, its name, or a plain function.
"""

from .._engine.blocks import Block
from .._engine.fields import Codes, Part, Values
from .base import Descriptor
from .brint import BRINT
from .clbp import CLBP
from .color import Color
from .composite import Function, Joined
from .dominant import DLBP, SSLBP, Dis
from .filtered import LETRIST, LPQ
from .fisher import Fisher
from .glcm import GLCM
from .lbp import LBP
from .mbp import AMBP, MBP
from .mrelbp import MRELBP
from .rambp import RAMBP
from .registry import as_descriptor, register
from .robust import Robust
from .textons import VZMR8, VZPatch
from .variance import LBPV, LBPVar
from .variants import CLBC, ILBP, LTP, MDLBP, NTLBP, RLBP

for _kind in (
    *(Robust, RAMBP, LBP, MBP, AMBP, CLBP, BRINT, MRELBP, LETRIST),
    *(ILBP, MDLBP, RLBP, NTLBP, CLBC, LTP, LPQ, LBPV, GLCM, Color),
    *(SSLBP, LBPVar, DLBP, Dis, VZMR8, VZPatch, Fisher),  # These learn.
):
    register(_kind)

__all__ = [
    "AMBP",
    "BRINT",
    "CLBC",
    "CLBP",
    "DLBP",
    "GLCM",
    "ILBP",
    "LBP",
    "LBPV",
    "LETRIST",
    "LPQ",
    "LTP",
    "MBP",
    "MDLBP",
    "MRELBP",
    "NTLBP",
    "RAMBP",
    "RLBP",
    "SSLBP",
    "VZMR8",
    "Block",
    "Codes",
    "Color",
    "Descriptor",
    "Dis",
    "Fisher",
    "Function",
    "Joined",
    "LBPVar",
    "Part",
    "Robust",
    "VZPatch",
    "Values",
    "as_descriptor",
    "register",
]
