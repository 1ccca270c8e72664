"""What a call does in a waiting loop comes from its declaration, whatever its name contains."""

import pytest

from emulator.frontends.dataflow.api import role_of
from emulator.frontends.dataflow.graph import Role


@pytest.mark.parametrize(
    ("names", "role"),
    [
        ("ReduceDataBlock asc_gather_datablock GetSaturationFlag Max asc_min", Role.UNKNOWN),
        ("SetFlag wait_flag Lock asc_unlock enque FreeTensor IBWait", Role.SYNCHRONISE),
        ("DataCopy data_copy_pad asc_copy_gm2ub_sync asc_copy_gm2l1", Role.COPY),
        ("GetValue get_value asc_load_dev", Role.READ),
        ("SyncAll cross_core_set_flag asc_sync_block_arrive", Role.SIGNAL),
        ("asc_dcci_single asc_ub_dcci_single data_cache_clean_and_invalid", Role.INVALIDATE),
    ],
)
def test_the_role_of_a_call(names, role):
    assert {name: role_of(name) for name in names.split()} == dict.fromkeys(names.split(), role)
