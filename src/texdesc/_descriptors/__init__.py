"""The descriptors, one to a file, and the register of their names."""

import dataclasses
from typing import Any

from .._validation import check_choice
from .base import Descriptor
from .brint import Brint
from .clbp import Clbp
from .lbp import Lbp
from .mbp import Ambp, Mbp
from .mrelbp import Mrelbp
from .rambp import Rambp
from .robust import Robust

DESCRIPTORS: dict[str, type[Descriptor]] = {
    kind.name: kind for kind in (Robust, Rambp, Lbp, Mbp, Ambp, Clbp, Brint, Mrelbp)
}


def make_descriptor(name: str, params: dict[str, Any]) -> Descriptor:
    kind = DESCRIPTORS[check_choice(name, "descriptor", DESCRIPTORS)]
    known = [field.name for field in dataclasses.fields(kind)] if params else []
    for key in params:
        if key not in known:
            raise TypeError(f"The descriptor {name!r} has no parameter {key!r}. It takes {', '.join(known) or 'none'}.")
    return kind(**params)
