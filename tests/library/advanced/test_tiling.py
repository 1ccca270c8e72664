import sys

import numpy as np
import pytest


@pytest.fixture
def tile(asc):
    host = sys.modules["asc.lib.host"]

    def make(m, n, k, cores, split=()):
        maker, tiling = (
            host.MultiCoreMatmulTiling(host.get_ascendc_platform()),
            asc.adv.TCubeTiling(),
        )
        maker.set_a_type(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT, False)
        maker.set_dim(cores)
        maker.set_org_shape(m, n, k)
        maker.set_shape(m, n, k)
        maker.set_fix_split(*split)
        return tiling if maker.get_tiling(tiling) == 0 else None

    return make


def test_every_tiling_is_valid_and_even_where_it_can_be(chip, tile):
    random = np.random.default_rng(0)
    for unit in (1, 16, 128) * 40:
        m, n, k = (random.integers(1, 2000 // unit, 3) * unit).tolist()
        cores = int(random.integers(1, 49))
        t = tile(m, n, k, cores)
        assert -(-m // t.single_core_m) * -(-n // t.single_core_n) == t.used_core_num <= cores
        assert (t.m, t.n, t.k_a, t.k_b, t.single_core_k) == (m, n, k, k, k)
        assert t.base_m % 16 == t.base_n % 16 == 0
        assert t.base_m * t.base_n * 4 <= 128 * 1024
        assert max(t.base_m, t.base_n) * t.base_k * 4 <= 64 * 1024
        if unit == 128:
            assert m % t.single_core_m == t.single_core_m % t.base_m == 0
            assert n % t.single_core_n == t.single_core_n % t.base_n == 0


@pytest.mark.parametrize("m", [1000, 1040, 624, 144])
def test_a_side_that_is_no_multiple_of_the_usual_block_has_tails(tile, m):
    alone, shared = tile(m, 16, 64, 1), tile(m, 16, 64, 3)
    assert alone.single_core_m % alone.base_m
    assert m % shared.single_core_m


def test_k_is_split_only_on_request(asc):
    host, tiling = sys.modules["asc.lib.host"], asc.adv.TCubeTiling()
    maker = host.MultiCoreMatmulTiling(host.get_ascendc_platform())
    maker.set_dim(4)
    maker.set_shape(16, 16, 1000)
    for splits, expected in ((False, (1, 1000)), (True, (4, 256))):
        maker.enable_multi_core_split_k(splits)
        assert maker.get_tiling(tiling) == 0
        assert (tiling.used_core_num, tiling.single_core_k) == expected


def test_a_fixed_split_is_kept(tile):
    t = tile(1024, 640, 256, 2, (256, 128, -1))
    assert (t.used_core_num, t.single_core_m, t.single_core_n) == (2, 512, 640)
    assert (t.base_m, t.base_n) == (256, 128)


@pytest.mark.parametrize(
    "arguments",
    [(0, 16, 16, 1), (16, 16, 16, 0), (64, 64, 64, 1, (10,)), (64, 64, 64, 1, (512, 512))],
)
def test_impossible_requests_fail(tile, arguments):
    assert tile(*arguments) is None
