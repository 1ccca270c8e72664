import numpy as np

from emulator.library.vector import rearrange, results
from emulator.library.vector.params import MrgSort4Info, MrgSortSrcList
from emulator.machine.dtypes import FLOAT16
from emulator.machine.profiles import Space
from tests.forms.cases import Place, Spelled

BLOCKS = 16384 + 32 * np.arange(32)
TWO_LISTS = Spelled(
    # The other two have no memory.
    "MrgSortSrcList<half>(LocalTensor<half>(TPosition::VECCALC, 8192, 256), "
    "LocalTensor<half>(TPosition::VECCALC, 9216, 256), {}, {})",
    MrgSortSrcList(*(Place(Space.UB, at, FLOAT16, np.zeros(0)) for at in (8192, 9216))),
)


def addresses(form):
    first = form.parameters[0]
    if first.holds == "tensor":
        return {"dst_or_list": BLOCKS[:16], "src_or_list": BLOCKS[16:]}
    if first.kind.holds == "tensor":
        return {}
    return {"dst_or_list": BLOCKS[:16].tolist(), "src_or_list": BLOCKS[16:].tolist()}


def set_registers(kernel):
    ub = results.all_of_ub(kernel)
    for number, blocks in enumerate(BLOCKS.reshape(4, 8).tolist()):
        rearrange.set_address_register(kernel, number, list(map(ub.at, blocks)))


EXAMPLES = {
    "TransDataTo5HD": addresses,
    r"asc_transto5hd_b\d+": {"before": set_registers, "dst": 0, "src": 2},
    "MrgSort4?": {
        "sort_list": TWO_LISTS,
        "src": TWO_LISTS,
        "params": MrgSort4Info([2, 3, 0, 0], False, 3),
        "element_count_list": [2, 3, 0, 0],
        "sorted_num": [0] * 4,
    },
    "MrgSort|asc_mrgsort4": {"valid_bit": 3},
}
