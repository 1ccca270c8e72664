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
