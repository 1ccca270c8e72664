"""The C API's cube calls whose names or arguments could be swapped."""

import numpy as np
import pytest

from emulator.frontends.pyasc.current import KERNEL
from emulator.machine.profiles import Space


@pytest.mark.parametrize("source", ["nd", "dn"])
@pytest.mark.parametrize("name", ["l0a", "l0b", "l0a_transpose", "l0b_transpose"])
def test_a_matrix_reaches_l0_as_it_is_or_transposed(newer, asc, source, name):
    x, api = newer.random((32, 48), np.float16), asc.c_api
    stored, expected = x if source == "nd" else x.T.copy(), x.T if "transpose" in name else x

    def body(gm):
        l1, l0 = api.cbuf(asc.half, x.size), getattr(api, f"c{name[2]}")(asc.half, x.size)
        api.asc_set_gm2l1_nz_para(1, 1, 32, 0)
        getattr(api, f"asc_copy_gm2l1_{source}2nz_sync")(l1, gm, stored.strides[0], 0, 32, 48, 0, 0)
        getattr(api, f"asc_copy_l12{name}")(l0, l1, 0, 0, 2, 3, 2, len(expected) // 16)

    newer.launch(body, stored)
    fractals = newer.nz(expected)
    np.testing.assert_array_equal(newer.holds(Space[name[:3].upper()], fractals), fractals)
    assert not newer.run.codes


def test_a_product_starts_from_the_bias_at_an_address(cube, asc):
    a, b = cube.random((16, 32), np.float16), cube.random((32, 48), np.float16, 1)
    bias, out = cube.random(48, np.float32, 2), np.zeros((16, 48), np.float32)

    def body(a_gm, b_gm, bias_gm, out_gm):
        left, right, l0c = (
            cube.in_l0("A2", a_gm),
            cube.in_l0("B2", b_gm),
            asc.c_api.cc(asc.float32, 768),
        )
        asc.c_api.asc_copy_l12bt_sync(256, cube.in_l1(bias_gm), bias.nbytes)
        asc.c_api.asc_mmad_sync(l0c, left, right, 256, 16, 32, 48, 0, False)
        cube.store(out_gm, l0c, 16, 48)

    cube.launch(body, cube.as_left(a), cube.as_right(b), bias, out)
    np.testing.assert_array_equal(out, a.astype(np.float32) @ b + bias)
    assert not cube.run.codes


@pytest.mark.parametrize(("value", "bits"), [(0x12345678, 0x12345678), (1.5, 0x3E003E00)])
def test_a_fill_repeats_32_bits_of_an_integer_or_16_of_a_float(cube, asc, value, bits):
    api, expected = asc.c_api, np.full(16, bits, np.uint32)
    cube.launch(
        lambda: api.asc_fill_l1(api.cbuf(asc.float32, 16), value, api.asc_fill_value_config(1, 2))
    )
    np.testing.assert_array_equal(cube.holds(Space.L1, expected), expected)


@pytest.mark.parametrize(
    ("name", "arguments", "field", "value"),
    [
        ("enable_hf32", (), "hf32", 1),
        ("disable_hf32", (), "hf32", 0),
        ("set_fp32_mode", (), "hf32", 0),
        ("enable_hif8", (), "hifloat8", 1),
        ("disable_hif8", (), "hifloat8", 0),
        ("enable_fp8", (), "hifloat8", 0),
        ("set_mmad_direction_m", (), "mmad_n_first", 0),
        ("set_mmad_direction_n", (), "mmad_n_first", 1),
        ("enable_hf32_trans", (1,), "hf32_ties_away", 1),
        ("set_hf32_round_mode", (1,), "hf32_ties_away", 0),
    ],
)
def test_each_mode_sets_its_bit(newer, asc, name, arguments, field, value):
    seen = []

    def body():
        KERNEL.get().set_registers(**{field: 1 - value})
        getattr(asc.c_api, f"asc_{name}")(*arguments)
        seen.append(KERNEL.get().registers.field(field))

    newer.launch(body)
    assert seen == [value]
