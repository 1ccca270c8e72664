"""early_free, fixed: the tensor is freed after its last use."""

import asc
import numpy as np

TILES = 3
TILE = 64


@asc.jit
def square(x, y):
    x_gm, y_gm = in_gm(x), in_gm(y)
    pipe = asc.TPipe()
    inputs = asc.TQue(asc.TPosition.VECIN, 1)
    outputs = asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(inputs, 1, TILE * 4)
    pipe.init_buffer(outputs, 1, TILE * 4)

    for i in range(TILES):
        x_ub = inputs.alloc_tensor(asc.float32)
        asc.data_copy(x_ub, x_gm[i * TILE], TILE)
        inputs.enque(x_ub)

        x_ub = inputs.deque(asc.float32)
        y_ub = outputs.alloc_tensor(asc.float32)
        asc.mul(y_ub, x_ub, x_ub, TILE)
        inputs.free_tensor(x_ub)
        outputs.enque(y_ub)

        y_ub = outputs.deque(asc.float32)
        asc.data_copy(y_gm[i * TILE], y_ub, TILE)
        outputs.free_tensor(y_ub)


@asc.jit
def in_gm(pointer):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(pointer)
    return tensor


def main():
    x = np.arange(TILES * TILE, dtype=np.float32)
    y = np.zeros_like(x)
    square[1](x, y)
    wrong = np.count_nonzero(y != x * x)
    assert not wrong, f"{wrong} of {y.size} squares are wrong"
    print("early_free_fixed: every square is correct")


if __name__ == "__main__":
    main()
