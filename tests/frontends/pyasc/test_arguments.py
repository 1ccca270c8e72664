import numpy as np
import pytest


@pytest.fixture
def double(asc):
    @asc.jit
    def kernel(source, target, count):
        for i in range(count):
            target[i] = source[i] * 2

    return kernel


def test_arrays_are_seen_in_c_order_and_written_back_through_their_strides(double):
    source, whole = np.arange(6, dtype=np.int32).reshape(2, 3).T, np.zeros(12, np.int32)
    double[1](source, count=6, target=whole[::2])
    assert whole.tolist() == [0, 0, 6, 0, 2, 0, 8, 0, 4, 0, 10, 0]


def test_an_empty_array_has_no_element(run, double):
    double[1](np.zeros(0, np.int32), np.zeros(0, np.int32), 0)
    assert run.codes == []
    double[1](np.zeros(0, np.int32), np.zeros(1, np.int32), 1)
    assert run.codes == ["out-of-bounds"]


def test_a_read_only_array_can_only_be_read(double):
    frozen, target = np.broadcast_to(np.int32(3), 4), np.zeros(4, np.int32)
    double[1](frozen, target, 4)
    assert target.tolist() == [6] * 4
    with pytest.raises(ValueError, match="`target`, which is a read-only"):
        double[1](target, frozen, 4)


@pytest.mark.parametrize(
    "value, error, words",
    [
        (np.zeros(4, bool), TypeError, "array of bool"),
        (np.zeros(4, ">i4"), TypeError, "array of >i4"),
        ([1, 2], TypeError, "is a list"),
        (None, TypeError, "is a NoneType"),
        (1 << 31, OverflowError, "passed as int32"),
    ],
)
def test_bad_arguments_are_named(double, value, error, words):
    with pytest.raises(error, match=f"`source`.*{words}"):
        double[1](value, np.zeros(4, np.int32), 0)


@pytest.mark.parametrize(
    "cores, error", [(0, ValueError), (-1, ValueError), (1 << 20, ValueError), (1.5, TypeError)]
)
def test_bad_core_counts(double, cores, error):
    with pytest.raises(error):
        double[cores](np.zeros(1, np.int32), np.zeros(1, np.int32), 0)
