"""Adds what is missing to the frozen files: `python -m tests.recordings.freeze`.

It never replaces a recording or drops a line of the layout, since those stand for the files that
people have. A new format version gets a new folder.
"""

import sys
import tempfile
from pathlib import Path

from tests.recordings import layout
from tests.recordings.anatomy import FROZEN_2, put_together, taken_apart, with_texts
from tests.support import ROOT, SAMPLES, ascdbg

RUNS = {
    "vector": ["mutex_pipeline.py"],
}


def keep(name, made):
    """Without the paths of the machine that made it."""
    chunks = taken_apart(made.read_bytes())
    for chunk in chunks:
        chunk.value = with_texts(chunk.value, lambda text: text.replace(f"{ROOT}/", ""))
    (FROZEN_2 / f"{name}.ascrec").write_bytes(put_together(chunks))
    made.unlink()


def main():
    old, new = layout.pinned() if layout.PINNED.exists() else set(), layout.current()
    if faults := layout.faults(old, new):
        sys.exit("\n".join(faults))
    layout.PINNED.write_text("".join(f"{line}\n" for line in sorted(new)))
    with tempfile.TemporaryDirectory() as folder:
        made = Path(folder, "run.ascrec")
        for name, (program, *options) in RUNS.items():
            if not (FROZEN_2 / f"{name}.ascrec").exists():
                ascdbg("record", SAMPLES / program, "-o", made, *options)
                keep(name, made)


if __name__ == "__main__":
    main()
