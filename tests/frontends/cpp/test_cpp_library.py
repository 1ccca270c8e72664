"""Calls whose behaviour comes from the vendor's source."""

import pytest


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("in_place", [1, 2]),
        ("pools", [10]),
        ("fills", [7, 7, 7, 9]),
        ("workspace", [16, 0]),
        ("codes", [100002, 100000, 100000, 207000]),
    ],
)
def test_results(check, name, numbers):
    outcome = check("library.asc", name, arch="dav-2201")
    assert (outcome.codes, outcome.numbers) == ([], numbers)


def test_two_fills_of_gm_share_the_free_ub(check):
    assert check("library.asc", "hasty_fills", arch="dav-2201").codes == ["race"]
