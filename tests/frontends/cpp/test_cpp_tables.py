"""Each constant `__gm__` array is a buffer of its own."""

import pytest

WAYS = ["a copy", "an index", "a pointer in a variable", "a constant index", "two indexes"]


@pytest.mark.parametrize("way", range(len(WAYS)), ids=WAYS)
def test_reading_past_one_is_out_of_bounds(check, way):
    inside = check("tables.asc", str(way), "7")
    assert (inside.numbers, inside.codes) == ([49], [])
    assert inside.output.splitlines()[:2] == ["9 8", "0 1 4 9 16 25 36 49 "]
    [finding] = check("tables.asc", str(way), "8").faults
    assert (finding.code, finding.severity) == ("out-of-bounds", "error")
    assert f"past the end of `{'cubes' if way == 4 else 'squares'}`" in finding.message


@pytest.mark.parametrize(("index", "where"), [(-1, "before the start"), (100_000, "past the end")])
def test_a_stray_index_still_names_its_array(check, index, where):
    [finding] = check("tables.asc", "1", str(index)).faults
    assert f"{where} of `squares`" in finding.message
