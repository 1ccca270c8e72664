import numpy as np

from emulator.library.vector.params import CMPMODE, SelMode
from tests.forms.examples.core import flexible


def selecting(form):
    has_number = any(each.holds == "number" for each in form.parameters)
    mode = SelMode.VSEL_TENSOR_SCALAR_MODE if has_number else SelMode.VSEL_CMPMASK_SPR
    return flexible(form) | {"sel_mode": mode}


EXAMPLES = {
    "Compares?|CompareScalar|Select|asc_(eq|ne|lt|gt|le|ge)(_scalar)?": {
        "T": "float32",
        "R": "float32",
        "U": "uint8",
        "cmp_mode": CMPMODE.GE,
        "src1_scalar": 1,
    },
    "asc_(eq|ne|lt|gt|le|ge)(_scalar)?": dict.fromkeys(("src", "src0"), np.arange(1024) % 5)
    | {"src1": np.full(1024, 3)},
    "Compares|CompareScalar": flexible,
    "Select": selecting,
}
