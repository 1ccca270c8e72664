"""Streams, outputs and sizes in C++, each as a faulty and a fixed twin."""

import pytest

pytest.importorskip("ziglang")


@pytest.mark.parametrize(
    ("case", "kind", "words"),
    [
        ("copy", "error race", "the host reads `y` while `fill` may still write it"),
        ("default", "warning race", "the host reads `y` while `fill` may still write it"),
        ("free", "error race", "the host frees `y`"),
        ("pageable", "error race", "while `fill` may still write it"),
        ("read", "error race", "the host reads `pinned` while an asynchronous copy"),
        ("library", "error race", "the host reads `pinned`"),
        ("refill", "error race", "the host writes `pinned` while an asynchronous copy may still"),
        ("event", "error race", "`peek` reads `x` while `fill` may still write it"),
        ("halves", "error race", "bytes 124..128"),
        ("meeting", "error deadlock", "25 + 40 vector cores, and there are 64"),
        ("batch", "error deadlock", "__schedmode__(1)"),
        ("tail", "warning unwritten-output", "bytes 224..256"),
        ("slack", "warning out-of-bounds", "rounds it up to 64 bytes"),
        ("past_slack", "error out-of-bounds", "56 bytes past the end"),
        ("size", "warning out-of-bounds", "32 bytes past the size given"),
        ("no_size", "error uninit-read", "`GetSize` reads the size"),
        ("shift", "error overlap", "`Adds`"),
    ],
)
def test_twins(check, case, kind, words):
    faulty = check("host_order.asc", case)
    assert {f"{each.severity} {each.code}" for each in faulty.faults} == {kind}, faulty.result
    first = faulty.faults[0]
    assert words in " ".join([first.message, *first.notes, first.help])
    assert all(site.file.endswith("host_order.asc") for site in first.sites)
    fixed = check("host_order.asc", case, "fixed")
    assert (fixed.faults, fixed.result.program_exit) == ([], 0)


def test_a_free_that_overtakes_a_launch_on_the_default_stream_is_a_note(check):
    (finding,) = check("host_order.asc", "default_free").result.findings
    assert (finding.code, finding.severity) == ("race", "note")
    assert check("host_order.asc", "default_free", "fixed").result.findings == []
