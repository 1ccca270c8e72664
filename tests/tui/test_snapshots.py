"""Each scene of screenshots/ still reads as its image does, at both sizes.

After a change that is meant, run `make screenshots` and look at the images.
"""

import runpy
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support import ROOT

FOLDER = ROOT / "screenshots"
MAKER = runpy.run_path(str(FOLDER / "make.py"))


def rows_of(image):
    """The text alone: colours and their markup change with the highlighter's version."""
    rows = {}
    for piece in ElementTree.parse(image).iterfind(".//{*}text"):
        rows[piece.get("y")] = rows.get(piece.get("y"), "") + "".join((piece.text or "").split())
    return list(rows.values())


@pytest.mark.parametrize("suffix", MAKER["SIZES"])
@pytest.mark.parametrize("name", MAKER["SCENES"])
async def test_snapshot(name, suffix):
    await MAKER["shoot"](Path("now.svg"), *MAKER["SCENES"][name], MAKER["SIZES"][suffix])
    assert rows_of("now.svg") == rows_of(FOLDER / f"{name}{suffix}.svg")
