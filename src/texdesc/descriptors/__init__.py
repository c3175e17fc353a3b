"""A class for each descriptor, and what it takes to write another.

Wherever texdesc takes a `descriptor`, it takes one of these objects, its name, or a plain function.
"""

from .._engine.blocks import Block
from .._engine.fields import Codes, Part, Values
from .base import Descriptor
from .brint import BRINT
from .brint import brint as _brint
from .clbp import CLBP
from .clbp import clbp as _clbp
from .color import Color
from .composite import Joined, as_descriptor, register
from .dominant import DLBP, SSLBP, Dis
from .filtered import LETRIST, LPQ
from .fisher import Fisher
from .ibsi.families import GLDZM, GLRLM, GLSZM, IBSI, NGLDM, NGTDM
from .ibsi.glcm import GLCM
from .lbp import LBP
from .lbp import lbp as _lbp
from .lbpd import LBPD
from .mbp import AMBP, MBP
from .mbp import ambp as _ambp
from .mbp import mbp as _mbp
from .mrelbp import MRELBP
from .mrelbp import mrelbp as _mrelbp
from .ngf import NGF
from .rambp import RAMBP
from .rambp.functions import adaptive_threshold, bdnd, binary_pattern
from .rambp.functions import rambp as _rambp
from .registry import MAP_FUNCTIONS
from .robust import Robust
from .textons import VZMR8, VZPatch
from .variance import LBPV, LBPVar
from .variants import CLBC, ILBP, LTP, MDLBP, NTLBP, RLBP
from .whole import Function

for _kind in (
    *(Robust, RAMBP, LBP, MBP, AMBP, CLBP, BRINT, MRELBP, LETRIST),
    *(ILBP, MDLBP, RLBP, NTLBP, CLBC, LTP, LPQ, LBPV, LBPD, NGF, Color),
    *(GLCM, GLRLM, GLSZM, GLDZM, NGTDM, NGLDM, IBSI),
    *(SSLBP, LBPVar, DLBP, Dis, VZMR8, VZPatch, Fisher),  # These learn.
):
    register(_kind)

MAP_FUNCTIONS += [(_rambp, RAMBP), (_lbp, LBP), (_mbp, MBP), (_ambp, AMBP), (_clbp, CLBP), (_brint, BRINT)]
MAP_FUNCTIONS += [(_mrelbp, MRELBP), (bdnd, None), (adaptive_threshold, None), (binary_pattern, None)]

__all__ = [
    "AMBP",
    "BRINT",
    "CLBC",
    "CLBP",
    "DLBP",
    "GLCM",
    "GLDZM",
    "GLRLM",
    "GLSZM",
    "IBSI",
    "ILBP",
    "LBP",
    "LBPD",
    "LBPV",
    "LETRIST",
    "LPQ",
    "LTP",
    "MBP",
    "MDLBP",
    "MRELBP",
    "NGF",
    "NGLDM",
    "NGTDM",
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
