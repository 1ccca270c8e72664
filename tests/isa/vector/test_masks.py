"""Masks, repeats, strides, and what calls do to the mask registers."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

ONES = (1 << 64) - 1


def one_by_one(memory, size, starts, enabled, strides):
    """Adds lane by lane, as the vendor's guide describes; a repeat reads before it writes.
    Also says whether the operands overlap as the guide forbids."""
    memory, per_block = memory.copy(), 32 // size
    written, is_illegal = set(), False
    accumulates = size == 4 and 0 in (strides[3], strides[5])
    for repeat, lanes in enumerate(enabled):
        to, a, b = (
            [
                start + (repeat * rep + lane // per_block * blk) * per_block + lane % per_block
                for lane in lanes
            ]
            for start, blk, rep in zip(starts, strides[:3], strides[3:], strict=True)
        )
        memory[to] = memory[a] + memory[b]
        is_illegal |= any(set(to) & set(source) and set(to) != set(source) for source in (a, b))
        is_illegal |= not written.isdisjoint(a if accumulates else a + b)
        written.update(to)
    return memory, is_illegal


@pytest.mark.parametrize("overlapping", [False, True])
@pytest.mark.parametrize("dtype", ["int16", "int32"])
@pytest.mark.parametrize("seed", range(12))
def test_random_masks_and_strides(asc, bench, numbers, seed, dtype, overlapping):
    random, memory = np.random.default_rng(seed), numbers(dtype, 6144)
    size, repeats = memory.itemsize, int(random.integers(1, 6))
    width = 256 // size
    strides = [int(random.integers(1, 3)), *random.integers(0, 3, 2), *random.integers(0, 17, 3)]
    starts = (random.integers(0, 3, 3) * 16).tolist() if overlapping else [0, 2048, 4096]
    form = seed % 3
    if form == 0:
        mask = int(random.integers(1, width + 1))
        enabled = [range(mask)] * repeats
    elif form == 1:
        mask = random.integers(0, ONES, 2, np.uint64).tolist()
        enabled = [[n for n in range(width) if mask[n // 64] >> n % 64 & 1]] * repeats
    else:
        mask = int(random.integers(1, 4 * width))
        enabled = [range(min(width, mask - done)) for done in range(0, mask, width)]

    def body(ub):
        if form == 2:
            asc.set_mask_count()
        params = asc.BinaryRepeatParams(*strides)
        asc.add(*(ub[n:] for n in starts), mask=mask, repeat_times=repeats, repeat_params=params)
        asc.set_mask_norm()

    expected, is_illegal = one_by_one(memory, size, starts, enabled, strides)
    codes = ["overlap"] if is_illegal else []
    (result,) = bench.on(["dav-3510", "dav-2201"][seed % 2])(body, memory, codes=codes)
    assert_array_equal(result, expected)


def accumulate(asc, total, rows):
    asc.add(total, rows, total, 64, 4, asc.BinaryRepeatParams(1, 1, 1, 0, 8, 0))


def test_a_repeat_stride_of_0_accumulates(asc, bench):
    rows = np.arange(256, dtype=np.float32)
    total, _ = bench(lambda t, r: accumulate(asc, t, r), np.ones(64, np.float32), rows)
    assert_array_equal(total, rows.reshape(4, 64).sum(axis=0) + 1)


@pytest.mark.parametrize(("filled", "codes"), [(256, []), (255, ["uninit-read"])])
def test_an_accumulation_depends_on_every_repeat(asc, bench, filled, codes):
    def body(total, rows):
        asc.duplicate(rows[64:], 1, 192)
        asc.duplicate(rows, 1, filled - 192)
        accumulate(asc, total, rows)

    bench(body, np.ones(64, np.float32), np.ones(256, np.float32), unwritten=[1], codes=codes)


def test_a_count_form_that_overtakes_its_source_goes_repeat_by_repeat(asc, bench):
    (result,) = bench(
        lambda x: asc.adds(x[64:], x, 1, 192), np.zeros(256, np.int32), codes=["overlap"]
    )
    assert_array_equal(result, np.repeat([0, 1, 2, 3], 64))


def test_a_mask_set_outside_the_call(asc, bench):
    def body(normal, counter, counted):
        asc.set_vector_mask(1, 5, dtype=asc.half, mode=asc.MaskMode.NORMAL)
        asc.duplicate(normal, 1, 0, 2, 1, 8, is_set_mask=False)
        asc.set_mask_count()
        asc.set_vector_mask(130, dtype=asc.half, mode=asc.MaskMode.COUNTER)
        asc.adds(counter, counter, 1, 0, 1, asc.UnaryRepeatParams(), is_set_mask=False)
        asc.adds(counted, counted, 1, count=1, is_set_mask=False)
        asc.set_mask_norm()

    results = bench.on("dav-2201")(body, *np.zeros((3, 256), np.float16))
    expected = [[0, 2, 64, 128, 130, 192], list(range(130)), list(range(130))]
    assert [np.flatnonzero(result).tolist() for result in results] == expected


def test_copy_with_its_own_parameters(asc, bench, numbers):
    src = numbers("int32", 64)
    params = {"dst_stride": 1, "src_stride": 0, "dst_repeat_size": 8, "src_repeat_size": 1}
    dst, _ = bench(
        lambda d, s: asc.copy(
            d, s, mask=64, repeat_time=2, repeat_params=asc.CopyRepeatParams(**params)
        ),
        np.zeros(128, np.int32),
        src,
    )
    assert_array_equal(dst, np.append(np.tile(src[:8], 8), np.tile(src[8:16], 8)))


@pytest.mark.parametrize("count", [0, 5, 64, 77, 96])
@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
def test_in_counter_mode_a_copy_moves_the_count_in_every_repeat(asc, bench, numbers, arch, count):
    def body(dst, src):
        asc.set_mask_count()
        asc.copy(dst, src, count, 3, asc.CopyRepeatParams(1, 2, 12, 24))
        asc.set_mask_norm()

    src, expected = numbers("int32", 3 * 192), np.zeros((3, 96), np.int32)
    dst, _ = bench.on(arch)(body, expected.flatten(), src)
    expected[:, :count] = src.reshape(3, 12, 16)[:, :, :8].reshape(3, 96)[:, :count]
    assert_array_equal(dst, expected.flatten())


@pytest.mark.parametrize(
    ("arch", "form", "mode", "high", "low"),
    [
        ("dav-2201", "count", 0, ONES, ONES),
        ("dav-2201", "c_api", 0, 0, 24),
        ("dav-3510", "count", 1, 3, 5),
        ("dav-2201", "mask", 1, 0, 24),
    ],
)
def test_what_a_call_leaves_in_the_registers(asc, bench, arch, form, mode, high, low):
    def body(x):
        asc.set_mask_count()
        asc.set_vector_mask(3, 5, dtype=asc.half, mode=asc.MaskMode.NORMAL)
        for _ in range(2):
            if form == "mask":
                asc.add(x, x, x, 24, 1, asc.BinaryRepeatParams())
            else:
                (asc.c_api.asc_add_sync if form == "c_api" else asc.add)(x, x, x, 24)

    (x,) = bench.on(arch)(body, np.ones(64, np.float32), codes=["state-left"] * mode)
    registers = bench.run.registers()
    assert (registers.field("mask_mode"), registers.mask_high, registers.mask_low) == (
        mode,
        high,
        low,
    )
    assert x.tolist() == [4] * 24 + [1] * 40


@pytest.mark.parametrize(
    ("second", "codes"),
    [
        (lambda asc, x: asc.abs(x, x, 0, 1, asc.UnaryRepeatParams(), False), ["state-inherited"]),
        (lambda asc, x: asc.abs(x, x, 64), []),
        (
            lambda asc, x: [asc.abs(x, x, 8, 1, asc.UnaryRepeatParams(), own) for own in (1, 0)],
            [],
        ),
    ],
)
def test_an_inherited_mask(asc, bench, second, codes):
    x = np.ones(64, np.float32)
    bench.on("dav-2201")(lambda x: asc.abs(x, x, 8, 1, asc.UnaryRepeatParams()), x)
    bench(lambda x: second(asc, x), x, codes=codes)


@pytest.mark.parametrize(("repeats", "codes"), [(1, []), (2, ["state-inherited"])])
def test_inherited_counter_mode_counts_only_if_it_changes_the_lanes(asc, bench, repeats, codes):
    x = np.ones(128, np.float32)
    bench(lambda x: asc.set_mask_count(), x, codes=["state-left"])
    params = asc.UnaryRepeatParams()
    bench(lambda x: asc.abs(x, x, 64, repeats, params), x, codes=["state-left", *codes])


@pytest.mark.parametrize(("value", "codes"), [(1, []), (60000, ["state-inherited"])])
def test_inherited_saturation_counts_only_if_something_overflows(asc, bench, value, codes):
    x = np.full(16, value, np.float16)
    bench(lambda x: asc.set_ctrl_spr(48, 48, 0), x)
    bench(lambda x: asc.add(x, x, x, 16), x, codes=codes)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda asc, f, h: asc.add(f, f, h, 8), "must have one type"),
        (lambda asc, f, h: asc.add(h, f, f, 8), "must have one type"),
        (lambda asc, f, h: asc.add(f, f, 1.0, 8), "must be a tensor"),
        (lambda asc, f, h: asc.adds(f, f, None, 8), "must be a number"),
        (lambda asc, f, h: asc.add(f, f, f, -1), "`count` is -1"),
        (lambda asc, f, h: asc.add(f, f, f, 8.5), "must be an integer"),
        (lambda asc, f, h: asc.add(f, f, f), "`count`"),
        (lambda asc, f, h: asc.add(f, f, f, 64, 256, asc.BinaryRepeatParams()), "256 repeats"),
        (lambda asc, f, h: asc.add(f, f, f, 65, 1, asc.BinaryRepeatParams()), "only 64 elements"),
        (lambda asc, f, h: asc.add(f, f, f, 64, 1, asc.UnaryRepeatParams()), "BinaryRepeatParams"),
        (lambda asc, f, h: asc.abs(f, f, 64, 1, asc.UnaryRepeatParams(1, 1, 256, 8)), "stride"),
        (lambda asc, f, h: asc.abs(f, f, 64, 1, asc.UnaryRepeatParams(0, 1, 8, 8)), "stride is 0"),
        (lambda asc, f, h: asc.abs(f, f, [1, 2, 3], 1, asc.UnaryRepeatParams()), "two words"),
        (lambda asc, f, h: asc.shift_left(f, f, 1, 8), "cannot take float32"),
        (lambda asc, f, h: asc.cast(f, h, asc.RoundMode.CAST_CEIL, 8), "with CAST_CEIL"),
        (
            lambda asc, f, h: asc.abs(f, asc.LocalTensor(f.dtype, asc.TPosition.A1, 0, 8), 8),
            "must be in UB",
        ),
    ],
)
def test_bad_arguments(asc, bench, call, words):
    arrays = np.ones(64, np.float32), np.ones(128, np.float16)
    bench(lambda f, h: call(asc, f, h), *arrays, codes=["bad-argument"])
    assert words in bench.run.findings[0].message


@pytest.mark.parametrize(("arch", "codes"), [("dav-3510", []), ("dav-2201", ["not-on-arch"])])
def test_a_type_that_only_another_product_has_is_still_computed(asc, bench, numbers, arch, codes):
    x = numbers("bfloat16")
    (result,) = bench.on(arch)(lambda x: asc.add(x, x, x, 256), x, codes=codes)
    assert_array_equal(result, x + x)


@pytest.mark.parametrize(("mask", "codes"), [(8, []), (9, ["out-of-bounds"])])
def test_only_enabled_lanes_must_lie_inside(asc, bench, mask, codes):
    bench(lambda x: asc.duplicate(x, 1, mask, 1, 1, 8), np.ones(8, np.float32), codes=codes)


def test_an_operand_past_the_end_of_ub(asc, bench):
    bench(lambda x: asc.add(x, x, x[70000:], 8), np.ones(8, np.float32), codes=["out-of-bounds"])
