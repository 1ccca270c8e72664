"""The checks inside register functions: each fault at its line, and each fixed twin silent."""

import re
from pathlib import Path

import numpy as np
import pytest

from tests.support import ascdbg

PROGRAM = Path(__file__).with_name("programs") / "registers.asc"
LINES = PROGRAM.read_text().splitlines()
X = np.arange(200.0)
TWICE = 2 * X

FAULTS = [
    # The case, its finding, the comments on the finding's lines, and some of its words.
    ("long_store", "out-of-bounds", ["doubled store"], "writes 32 bytes past the end of `ts`"),
    ("long_load", "out-of-bounds", ["doubled load"], "reads 32 bytes past the end of `xs`"),
    ("stray_load", "out-of-bounds", ["stray_load"], "the same fix keeps lines"),
    ("by_typedef", "out-of-bounds", ["doubled load"], "32 bytes past the end of `xs`"),
    ("sum_of_tail", "out-of-bounds", ["sum_of_tail"], "reads 224 bytes past the end of `xs`"),
    ("end_of_ub", "out-of-bounds", ["end_of_ub"], "32 bytes past the end of UB"),
    ("gathering", "out-of-bounds", ["gathering"], "writes 128 bytes past the end of `ts`"),
    ("off_grid", "misaligned", ["doubled store"], "a multiple of 32 bytes"),
    ("unprimed", "misaligned", ["row load"], "LoadUnAlignPre"),
    ("late_copy", "race", ["doubled load", "copy in"], "MTE2"),
    ("early_copy", "race", ["doubled store", "copy out"], "MTE3"),
    ("scalar_after", "race", ["doubled store", "scalar_after"], "scalar unit"),
    ("store_then_load", "race", ["store_then_load", "doubled store"], "VEC_STORE, MemType::VEC_L"),
    ("load_then_store", "race", ["load_then_store", "doubled load"], "VEC_LOAD, MemType::VEC_ST"),
    ("store_then_store", "race", ["store_then_store", "doubled store"], "E, MemType::VEC_STORE"),
    ("equal_stores", "race", ["equal_stores", "doubled store"], "equal bytes"),
    ("same_register", "race", ["same_register"], "LocalMemBar"),
    ("scalar_load", "race", ["scalar_load"], "VEC_STORE, MemType::SCALAR_LOAD"),
    ("scalar_store", "race", ["scalar_store"], "SCALAR_STORE, MemType::VEC_LOAD"),
    ("in_c", "race", ["in_c"], "asc_mem_bar(VST_VLD)"),
    ("undefined_bytes", "uninit-read", ["doubled store", "copy out", "doubled load"], "`ts`"),
    ("unset_register", "uninit-read", ["unset store", "unset_register"], "a register that nothing"),
    ("merged_lanes", "uninit-read", ["merged_lanes"], "a register that nothing wrote"),
    ("stale_register", "uninit-read", ["stale_register"], "lasts for one function"),
    ("unset_mask", "uninit-read", ["unset_mask"], "a mask that nothing wrote"),
    ("compared_mask", "uninit-read", ["compared_mask", "copy out", "compared load"], "`ts`"),
    ("loaded_mask", "uninit-read", ["loaded_mask", "copy out"], "`ts`"),
    ("inverted_mask", "uninit-read", ["inverted_mask"], "a mask that nothing wrote"),
    ("masked_blocks", "uninit-read", ["masked_blocks", "compared load"], "`ts`"),
    ("masked_scatter", "uninit-read", ["copy out", "compared load"], "`ts`"),
    ("both_masks", "uninit-read", ["copy out", "compared load"], "`ts`"),
    ("enabling_mask", "uninit-read", ["copy out", "compared load"], "`ts`"),
    ("bounded_mask", "uninit-read", ["copy out"], "`ts`"),
    ("chosen_mask", "uninit-read", ["copy out", "compared load"], "`ts`"),
    ("chosen_lanes", "uninit-read", ["copy out", "compared load"], "`ts`"),
    ("squeezed_lanes", "uninit-read", ["squeezed_lanes", "compared load"], "`ts`"),
    ("squeezed_store", "uninit-read", ["copy out", "compared load"], "`ts`"),
    ("squeezed_count", "uninit-read", ["squeezed_count"], "the scalar unit"),
    ("saved_mask", "uninit-read", ["saved_mask", "compared load"], "`ts`"),
    ("compared_bits", "uninit-read", ["compared_bits"], "`ts`"),
    ("uncleared", "uninit-read", [], "ClearSpr"),
    ("two_squeezes", "bad-argument", [], "follows a squeeze that was not stored"),
    ("two_stores", "bad-argument", [], "has no squeeze's count"),
    ("compared_tail", "out-of-bounds", ["compared load"], "224 bytes past the end of `xs`"),
    ("undefined_scalar", "uninit-read", ["undefined_scalar"], "the scalar unit"),
    ("unset_offset", "uninit-read", ["unset_offset"], "`offset`"),
    ("unfinished", "unfinished-store", ["row store"], "the last 24 bytes"),
    ("jumping", "unfinished-store", ["row store"], "the last 8 bytes"),
    ("early_load", "unfinished-store", ["early_load", "row store"], "read before"),
    ("repeated_index", "overlap", ["repeated_index"], "more than once"),
    ("long_count", "bad-argument", ["long_count"], "65 elements"),
    ("outside", "bad-argument", ["outside"], "outside any register function"),
    ("from_gm", "bad-argument", ["doubled load"], "only UB"),
    ("freed", "queue-misuse", ["doubled store"], "after it was freed"),
]
RESULTS = {"sum_of_tail": np.r_[X[192:].sum(), np.zeros(7), TWICE[8:]], "in_place": 4 * X}
RESULTS["squeezed_lanes"] = np.r_[np.zeros(64), TWICE[64:]]
WARNINGS = {"equal_stores", "saved_mask", "compared_bits"}
KNOCK_ONS = {"stray_load": ["race"], "from_gm": ["uninit-read"]}


def line(comment):
    return next(n for n, text in enumerate(LINES, 1) if text.endswith(f"// {comment}"))


@pytest.mark.parametrize(("case", "code", "comments", "words"), FAULTS, ids=[f[0] for f in FAULTS])
def test_a_fault_is_found_at_its_line(check, case, code, comments, words):
    outcome = check(PROGRAM, case)
    assert outcome.codes == sorted([code, *KNOCK_ONS.get(case, ())])
    finding = outcome.faults[0]
    assert {site.line for site in finding.sites} >= set(map(line, comments))
    assert words in " ".join([finding.message, *finding.notes, finding.help])
    assert finding.severity == ("warning" if case in WARNINGS else "error")


CORRECT = ["twice", "in_place", "round_trip", "two_functions", "plain_call", "scopes", "mixed"]
CORRECT += ["alternating", "distance"]


def test_correct_code_is_silent_and_gives_the_right_values(check):
    cases = [*(fault[0] for fault in FAULTS), *CORRECT]
    outcome = check(PROGRAM, "fixed", *cases)
    assert outcome.faults == []
    for case, printed in zip(cases, outcome.output.splitlines(), strict=True):
        assert list(map(float, printed.split())) == RESULTS.get(case, TWICE).tolist(), case


@pytest.mark.parametrize(
    ("bits", "comment"),
    [
        ("48", "to half"),
        ("60", "to half"),
        ("48 60", "to half"),
        ("59", "to int8"),
        ("53", "whole product"),
    ],
)
def test_ctrl_that_an_earlier_kernel_left_counts_where_it_changes_a_store(check, bits, comment):
    flips = bits.split()
    outcome = check(PROGRAM, "fixed", "overflowing", *flips, "fitting", *flips, "overflowing")
    assert outcome.faults == []
    (finding,) = check(PROGRAM, "fixed", *flips, "overflowing").faults
    assert finding.code == "state-inherited"
    assert [site.line for site in finding.sites] == [line(comment), line("flip")]
    assert re.findall(r"bit (\d+)", finding.help) == flips


def test_a_finding_names_the_round_that_leaves_the_buffer(check):
    (finding,) = check(PROGRAM, "long_load").faults
    assert finding.sites[0].step == 3 * 4 + 2  # Four calls a round; the load is the second.
    assert [caller.function for caller in finding.sites[0].stack][:2] == ["long_load", "Run"]


def test_the_tail_of_an_unfinished_store_is_lost(check):
    wrong = np.flatnonzero(check(PROGRAM, "unfinished").numbers != TWICE)
    assert wrong.tolist() == [*range(184, 190)]


def test_ar_counts_squeezed_bytes_across_functions(check):
    outcome = check(PROGRAM, "squeezing")
    assert outcome.faults == [] and outcome.output.split()[:2] == ["400", "800"]
    assert outcome.numbers == [*X[100:], *X[100:]]


@pytest.mark.parametrize(("case", "words"), [("endless", "1,048,576"), ("spinning", "went round")])
def test_a_function_that_never_ends_is_stopped_at_its_loop(check, case, words):
    outcome = check(PROGRAM, case)
    wrap, finding = outcome.faults
    assert wrap.code == "int-overflow"
    assert (finding.code, finding.sites[0].line) == ("tick-limit", line(case))
    assert words in finding.message and outcome.result.status() == 2


@pytest.mark.parametrize(("case", "value"), [("endless", 5), ("spinning", 10), ("dividing", 10)])
def test_what_a_function_did_before_it_was_stopped_is_in_the_history(case, value):
    commands = [word for each in ["continue"] * 3 + ["print y[5]"] for word in ("-ex", each)]
    assert f"y[5] = {value}" in ascdbg(PROGRAM, "--batch", *commands, "--", case).out


def test_older_products_have_no_register_functions(check_text):
    outcome = check_text(
        '#include "kernel_operator.h"\n'
        "__global__ __vector__ void k() { __VEC_SCOPE__ { AscendC::Reg::CreateMask<half>(); } }\n"
        "int main() { k<<<1, nullptr, nullptr>>>(); aclrtSynchronizeDevice(); }\n",
        arch="dav-2201",
    )
    assert outcome.codes == ["not-on-arch"]


def test_a_program_without_register_functions_may_use_their_names(check_text):
    outcome = check_text(
        '#include "kernel_operator.h"\n'
        "struct complex64 { int both; };\nusing vector_float = float[4];\n"
        "int main() { return complex64{0}.both; }\n"
    )
    assert (outcome.result.message, outcome.result.status()) == ("", 0)
