"""References for the vector names that write only the head of `dst`."""

import numpy as np


def starting(dst, head):
    return np.concatenate([np.ravel(head), dst[np.size(head) :]])


def comparing(relation):
    """Without `dst`, the bits go to a register, and the first tensor must stay as it is."""
    return lambda left, right, dst=None: (
        left
        if dst is None
        else starting(dst, np.packbits(relation(left, right), bitorder="little"))
    )


def reducing(function, group):
    return lambda dst, src: starting(dst, function(src.reshape(-1, group), axis=1))


def finding(function, *parts):
    """An index is stored as the bits of an element."""

    def reference(dst, src):
        found = {
            "value": function(src),
            "index": np.uint32(np.argmax(src == function(src))).view(np.float32),
        }
        return starting(dst, [found[part] for part in parts])

    return reference


def quantising(half, scale, offset):
    """Sixteen results fill one half of each data block."""

    def reference(dst, src):
        blocks = dst.reshape(-1, 2, 16).copy()
        blocks[:, half] = (src[:32] * scale + offset).reshape(-1, 16)
        return blocks.ravel()

    return reference


RELATIONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "gt": np.greater,
    "le": np.less_equal,
    "ge": np.greater_equal,
}

VECTOR_REFERENCES = {
    **{f"asc_{name}(_scalar)?": comparing(relation) for name, relation in RELATIONS.items()},
    "Compare": comparing(np.greater_equal),
}
for name, function in {"Sum": np.sum, "Max": np.max, "Min": np.min}.items():
    VECTOR_REFERENCES |= {
        f"BlockReduce{name}|asc_datablock_reduce_{name.lower()}": reducing(function, 8),
        f"Reduce{name}": reducing(function, 64),
        f"WholeReduce{name}": finding(function, "value", "index"),
        f"asc_repeat_reduce_{name.lower()}_value_index": finding(function, "value", "index"),
        f"asc_repeat_reduce_{name.lower()}_index_value": finding(function, "index", "value"),
        f"asc_repeat_reduce_{name.lower()}_only_value": finding(function, "value"),
        f"asc_repeat_reduce_{name.lower()}_only_index": finding(function, "index"),
    }
VECTOR_REFERENCES |= {
    "PairReduceSum|ReducePairElem|asc_pair_reduce_sum": reducing(np.sum, 2),
    "Gather|Scatter|asc_gather": lambda src: src[::-1],
    "GatherMask|asc_reduce|asc_squeeze": lambda dst, src0: starting(dst, src0[::2]),
    "CreateVecIndex": lambda first_value: first_value + np.arange(64),
    "asc_deq_int162b8_l": quantising(0, 2, 3),
    "asc_deq_int162b8_h": quantising(1, 2, 3),
    "asc_vdeq_int162b8_l": quantising(0, 2, 1),
    "CastDeq(uant)?|asc_vdeq_int162b8_h": quantising(1, 2, 1),
    "Brcb": lambda src0: np.repeat(src0[:4], 16),
    "asc_brcb": lambda src: np.repeat(src[:4], 16),
    "Interleave": lambda src0, src1: np.column_stack([src0, src1]).ravel()[:64],
    "ReduceDataBlock": reducing(np.sum, 8),
    "(Whole|Repeat)ReduceSum|ReduceRepeat|asc_repeat_reduce_sum": reducing(np.sum, 64),
}
