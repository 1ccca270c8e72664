import json

from click.testing import CliRunner

from ascdbg.cli.apis import apis


def listing(arch):
    result = CliRunner().invoke(apis, ["--arch", arch, "--json"])
    (entries,) = json.loads(result.output)["apis"].values()
    return {entry["name"]: entry for entry in entries}


def test_it_follows_the_vendors_support_tables():
    new, old, oldest = map(listing, ("dav-3510", "Ascend910B4", "dav-1001"))
    for name in (
        "asc.Mutex.lock",
        "asc.atomic_add",
        "asc.c_api.asc_atomic_sub",
        "asc.c_api.asc_lock",
    ):
        assert (new[name]["status"], old[name]["status"]) == ("supported", "not-on-arch"), name
    for name in (
        "asc.adv.tanh",
        "asc.set_atomic_max",
        "asc.c_api.asc_init",
        "AscendC::SetAtomicMax",
    ):
        assert (old[name]["status"], oldest[name]["status"]) == ("supported", "not-on-arch"), name
    assert old["asc.exp"]["types"] == ["float16", "float32"]
    assert old["asc.adv.power"]["types"] == ["float16", "float32", "int32"]
    assert new["asc.inline"]["status"] == "unsupported"
    assert new["asc.adv.Matmul.iterate_all"]["status"] == "supported"


def test_the_table_and_a_bad_architecture():
    lines = CliRunner().invoke(apis, ["--arch", "dav-2201"]).output.splitlines()
    assert ["asc.atomic_add", "-"] in [line.split() for line in lines]
    result = CliRunner().invoke(apis, ["--arch", "x86"])
    assert result.exit_code == 2 and "unknown architecture" in result.output


def test_it_lists_simts_library():
    new, old = listing("dav-3510"), listing("dav-2201")
    for name in ("__float2half_rz_sat", "sinf", "asc_shfl_up", "AscendC::Simt::UintDiv"):
        assert (new[name]["status"], old[name]["status"]) == ("supported", "not-on-arch"), name
    assert new["__cvt_half"]["status"] == "unsupported"
