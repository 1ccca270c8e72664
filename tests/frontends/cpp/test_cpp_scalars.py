"""Integers that do not fit, scalars that nothing set, and arrays on a kernel's stack."""

import ascdbg

EXPECTED = {
    "signed": ("int-overflow", f"{65536**2} does not fit in int32_t and wraps to 0"),
    "product": ("int-overflow", f"{2**32} does not fit in uint32_t and wraps to 0"),
    "sum": ("int-overflow", f"{2**32} does not fit in uint32_t and wraps to 0"),
    "member": ("int-overflow", "65600 does not fit in uint16_t and becomes 64"),
    "field": ("int-overflow", "becomes 1, and goes into the argument `srcStride`"),
    "parameter": ("int-overflow", "300 does not fit in uint8_t and becomes 44"),
    "constant": ("int-overflow", "301 does not fit in uint8_t and becomes 45"),
    "cast": ("int-overflow", "65544 does not fit in uint16_t and becomes 8"),
    "C cast": ("int-overflow", "65545 does not fit in uint16_t and becomes 9"),
    "function cast": ("int-overflow", "16386 does not fit in uint8_t and becomes 2"),
    "named cast": ("int-overflow", "65544 does not fit in uint16_t and becomes 8"),
    "scoped cast": ("int-overflow", "65539 does not fit in uint16_t and becomes 3"),
    "declaration": ("int-overflow", "65538 does not fit in uint16_t and becomes 2"),
    "count": ("int-overflow", "258 does not fit in uint8_t and becomes 2, and goes into a loop's"),
    "unequal": ("int-overflow", "259 does not fit in uint8_t and becomes 3, and goes into a loop"),
    "one item": ("out-of-bounds", "writes element 1 of"),
    "short": ("int-overflow", "40000 does not fit in int16_t and becomes -25536"),
    "negative": ("int-overflow", f"-8 does not fit in uint32_t and wraps to {2**32 - 8}"),
    "branch": ("uninit-read", "`is_tail`, and it decides a branch"),
    "unset member": ("uninit-read", "`op.length_`, and it decides the address of `src`"),
    "item": ("uninit-read", "`wide.parts[1]`, and it decides a stored value"),
    "no size": ("uninit-read", "`GetSize` reads the size of a global tensor that was given none"),
    "under way": ("race", "is written by V while the scalar unit may still be reading it"),
    "member array": ("out-of-bounds", "writes element 4 of `shape_`, which has 4 elements"),
    "pointer": ("out-of-bounds", "reads element -1 of `table`, which has 4 elements"),
    "far": ("out-of-bounds", "writes element 8 of `rows`, which has 8 elements"),
}


def test_each_fault_is_found_at_its_lines(check, programs):
    lines = (programs / "scalars.asc").read_text().split("\n")
    marks = [line.partition("  // ")[2] for line in lines]
    outcome = check("scalars.asc", arch="dav-2201")
    found = {marks[each.sites[0].line - 1]: each for each in outcome.faults}
    assert sorted(found) == sorted(EXPECTED) and len(outcome.faults) == len(EXPECTED)
    for mark, (code, words) in EXPECTED.items():
        assert found[mark].code == code and words in found[mark].message
        if f"{mark} use" in marks:
            assert marks[found[mark].sites[1].line - 1] == f"{mark} use"
    assert found["member"].sites[1].label.endswith("64 instead of 65600")
    assert found["far"].count == 198


def test_the_twins_and_the_idioms_are_silent(check):
    outcome = check("scalars.asc", "fixed", arch="dav-2201")
    assert outcome.faults == [] and outcome.numbers == [0]


def test_why_follows_members_arrays_and_calls(programs, tmp_path):
    """Every element of x is 0, so no value can show the way."""
    program, recording = programs / "scalars.asc", tmp_path / "run.ascrec"
    line = program.read_text().partition("// applying")[0].count("\n") + 1
    ascdbg.check(program, ["fixed"], record=recording, arch="dav-2201")
    with ascdbg.open_recording(recording) as run:

        def inputs(expression):
            steps = run.command(f"why {expression}").splitlines()
            return {step.split()[0] for step in steps if step.endswith("the host's input")}

        run.command(f"break {line}")
        run.command("continue")
        assert inputs("scale_") == inputs("this->scale_") == {"x[5]"}
        assert (inputs("picked[1]"), inputs("*picked")) == ({"x[11]"}, {"x[9]"})
        run.command("up")
        assert inputs("scaler.scale_") == {"x[5]"} and inputs("one") == set()
        run.command("goto end")
        assert (inputs("y[1]"), inputs("y[4]")) == ({"x[9]"}, {"x[4:6]"})


def test_only_a_copy_that_pads_needs_a_padding_value(check):
    outcome = check("unpadded_array.asc", arch="dav-3510")
    assert outcome.faults == [] and outcome.result.launches == 1
    (fault,) = check("unpadded_array.asc", "pads", arch="dav-3510").faults
    assert fault.code == "uninit-read" and "`params.constantValue`" in fault.message
