"""Every Python sample: the correct ones are silent, and the faulty ones show their fault."""

import pytest

import ascdbg as api
from tests.support import SAMPLES, ascdbg

FAULTS = {
    "early_free": {"queue-misuse", "race"},
    "hang": {"deadlock"},
    "leftover_mode": {"state-left", "state-inherited"},
    "lost_tail": {"short-copy"},
    "many_repeats": {"bad-argument"},
    "overrun": {"out-of-bounds"},
    "race": {"race"},
    "stale_cache": {"dcache-stale"},
    "unset_sum": {"uninit-read"},
    "wrong_tile": set(),
}
ONLY_ON_3510 = {"atomic_sub", "mutex_pipeline"}
NAMES = sorted(path.stem for path in SAMPLES.glob("[a-z]*.py"))
CORRECT = [name for name in NAMES if name not in FAULTS]
BOTH = ("dav-3510", "dav-2201")


def codes(result):
    return {finding.code for finding in result.findings if finding.severity != "note"}


@pytest.mark.parametrize("arch", BOTH)
@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_sample_passes_under_any_schedule(name, arch, capsys):
    expected = {"not-on-arch"} if name in ONLY_ON_3510 and arch != "dav-3510" else set()
    for seed in (None, 1):
        result = api.check(SAMPLES / f"{name}.py", arch=arch, seed=seed)
        assert (codes(result), result.program_exit) == (expected, 0), result.message
        assert "correct" in capsys.readouterr().out


@pytest.mark.parametrize("arch", BOTH)
@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_sample_shows_its_fault_and_has_a_twin(name, arch):
    assert f"{name}_fixed" in CORRECT
    for seed in (None, 1):
        result = api.check(SAMPLES / f"{name}.py", arch=arch, seed=seed)
        assert codes(result) == FAULTS[name]
        assert codes(result) or result.program_exit


def test_the_list_marks_the_faulty_ones():
    lines = [line.split() for line in ascdbg("samples").out.splitlines() if line]
    assert {words[0] for words in lines} >= set(NAMES)
    assert {words[0] for words in lines if words[1] == "Faulty:"} & set(NAMES) == FAULTS.keys()


def test_a_copy_runs_where_it_lands(tmp_path):
    folder = tmp_path / "my 内核"
    assert ascdbg("samples", "mutex-pipeline", "--copy", folder).status == 0
    assert [path.name for path in folder.iterdir()] == ["mutex_pipeline.py"]
    assert ascdbg("check", folder / "mutex_pipeline.py").status == 0


def test_copying_never_overwrites(tmp_path):
    (tmp_path / "race.py").write_text("mine")
    outcome = ascdbg("samples", "--copy", tmp_path)
    assert outcome.status == 2 and "race.py exists" in outcome.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_wrong_name_gets_a_suggestion():
    outcome = ascdbg("demo", "softmx", "--batch")
    assert outcome.status == 2 and "did you mean `softmax`" in outcome.err


@pytest.mark.parametrize(
    ("program", "fix"),
    [(".", ["-D", "FIXED"]), ("example", ["-D", "FIXED"]), ("call_kernel.py", ["--", "--fixed"])],
)
def test_the_operator_project_shows_its_fault_each_way(program, fix, tmp_path):
    assert ascdbg("samples", "scale_shift", "--copy", tmp_path).status == 0
    faulty = ascdbg("check", tmp_path / "scale_shift" / program)
    assert faulty.status == 1 and "error[race]: `yLocal` is read by MTE3" in faulty.err
    fixed = ascdbg("check", tmp_path / "scale_shift" / program, *fix)
    assert fixed.status == 0 and "no findings in 1 launch" in fixed.err


def test_the_cpp_sample_is_wrong_without_a_finding_and_has_a_twin():
    pytest.importorskip("ziglang")
    for name, status in (("cpp_wrong_scale", 1), ("cpp_wrong_scale_fixed", 0)):
        result = api.check(SAMPLES / f"{name}.asc")
        assert (codes(result), result.program_exit) == (set(), status), result.message


def test_the_register_sample_shows_its_fault_and_has_a_twin():
    pytest.importorskip("ziglang")
    for name, found in (
        ("cpp_register_norm", {"out-of-bounds"}),
        ("cpp_register_norm_fixed", set()),
    ):
        result = api.check(SAMPLES / f"{name}.asc")
        assert (codes(result), result.program_exit) == (found, len(found)), result.message
