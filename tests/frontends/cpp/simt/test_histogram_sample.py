from tests.support import SAMPLES


def test_the_histogram_races_and_its_twin_is_right(check):
    faulty, fixed = (check(SAMPLES / f"simt_histogram{end}.asc") for end in ("", "_fixed"))
    assert ([each.code for each in faulty.result.findings], faulty.result.program_exit) == (
        ["race"],
        1,
    )
    assert (fixed.result.findings, fixed.output) == ([], "0 of 16 counts are wrong\n")
