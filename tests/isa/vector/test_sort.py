import heapq

import numpy as np
import pytest
from numpy.testing import assert_array_equal


def pairs(dtype, scores):
    records = np.zeros(
        len(scores), {"names": ["score", "index"], "formats": [dtype, "u4"], "offsets": [0, 4]}
    )
    records["score"], records["index"] = scores, np.arange(len(scores))
    return records


def descending(records):
    return sorted(records.tolist(), key=lambda record: -record[0])


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("form", ["sort32", "sort", "full"])
def test_sorting_is_stable_and_descending(asc, bench, numbers, form, dtype):
    records = pairs(dtype, np.rint(numbers(dtype, 96)))

    def body(dst, scores, indices, work):
        if form == "sort32":
            asc.sort32(dst, scores, indices, repeat_time=3)
        else:
            asc.sort(dst, scores, indices, work, 3, is_full_sort=form == "full")

    out = records.view(dtype)
    result, *_ = bench(body, out, records["score"].copy(), records["index"].copy(), out)
    groups = records.reshape(1 if form == "full" else 3, -1)
    assert result.view(records.dtype).tolist() == [r for g in groups for r in descending(g)]


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("is_sorted", [True, False])
@pytest.mark.parametrize("stops", [False, True])
def test_merge(asc, bench, numbers, stops, is_sorted, dtype):
    records, lengths = pairs(dtype, np.rint(numbers(dtype, 48))), [16, 9, 12]
    if is_sorted:
        records["score"] = -np.sort(-records["score"].reshape(3, 16)).reshape(-1)
    step = 16 * 8 // np.dtype(dtype).itemsize

    def body(dst, src):
        lists = asc.MrgSortSrcList(src.dtype, src, src[step:], src[2 * step :])
        asc.mrg_sort(dst, lists, asc.MrgSort4Info([*lengths, 0], stops, 7))
        return asc.get_mrg_sort_result()

    result, _ = bench(body, np.zeros(3 * step, dtype), records.view(dtype))
    lists = [records[16 * n :][:length].tolist() for n, length in enumerate(lengths)]
    expected = list(heapq.merge(*lists, key=lambda record: -record[0]))
    if stops:
        expected = expected[: min(expected.index(records[-1]) for records in lists) + 1]
        taken = [sum(index // 16 == n for _, index in expected) for n in range(4)]
        assert list(map(int, bench.returned)) == taken
    assert result.view(records.dtype).tolist() == expected + [(0, 0)] * (48 - len(expected))


def test_merge_repeats_over_equal_lists(asc, bench, numbers):
    records = pairs("f4", -np.sort(-numbers("float32", 64).reshape(8, 8)).reshape(-1))

    def body(dst, src):
        lists = asc.MrgSortSrcList(src.dtype, *(src[16 * n :] for n in range(4)))
        asc.mrg_sort(dst, lists, [8] * 4, [0] * 4, valid_bit=15, repeat_time=2)

    result, _ = bench(body, np.zeros(128, "f4"), records.view("f4"))
    assert result.view(records.dtype).tolist() == descending(records[:32]) + descending(
        records[32:]
    )


@pytest.mark.parametrize(("arch", "codes"), [("dav-2002", []), ("dav-2201", ["not-on-arch"])])
def test_region_proposals(asc, bench, numbers, arch, codes):
    scores, labels = np.rint(numbers("float16", 32)), np.arange(32, dtype=np.float16)

    def body(result, first, second, scores, labels):
        asc.proposal_concat(first, scores, 2, 4)
        asc.proposal_concat(first, labels, repeat_time=2, mode_number=5)
        asc.rp_sort16(second, first, 2)
        lists = asc.MrgSortSrcList(second.dtype, second, second[128:])
        asc.mrg_sort4(first, lists, asc.MrgSort4Info([16, 16, 0, 0], False, 3, 1))
        asc.proposal_extract(result, first, 2, 5)

    proposals = np.zeros(256, np.float16)
    result, *_ = bench.on(arch)(body, labels, proposals, proposals, scores, labels, codes=codes)
    assert_array_equal(result, np.argsort(-scores, kind="stable"))
