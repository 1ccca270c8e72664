"""Adds what is missing to the frozen files: `python -m tests.recordings.freeze`.

It never replaces a recording or drops a line of the layout, since those stand for the files that
people have. A new format version gets a new folder.
"""

import sys
import tempfile
from pathlib import Path

from tests.debugger.functions import LINE
from tests.debugger.functions import PROGRAM as FUNCTIONS
from tests.recordings import layout
from tests.recordings.anatomy import FROZEN_2, put_together, taken_apart, with_texts
from tests.support import ROOT, SAMPLES, ascdbg, batch

PROGRAMS = Path(__file__).with_name("programs")
RUNS = {
    "vector": [SAMPLES / "mutex_pipeline.py"],
    "softmax": [SAMPLES / "softmax.py", "--arch", "dav-2201"],
    "cube": [SAMPLES / "mixed_cube_vector.py"],
    "cpp_vector": [SAMPLES / "cpp_add.asc"],
    "scalars": [PROGRAMS / "scalars.asc"],
    "indirect": [PROGRAMS / "indirect.py"],
    "threads": [PROGRAMS / "threads.asc"],
    "registers": [FUNCTIONS],
    "registers_cut_off": [FUNCTIONS, "--", "endless"],
    "registers_norm": [SAMPLES / "cpp_register_norm_fixed.asc"],
    "registers_random": [ROOT / "tests/frontends/cpp/programs/random_registers.asc", "--", 0, 6],
}
SESSION = [
    f"break {LINE['store']} on core 0 if i == 1",
    "continue",
    "bookmark stored before the second store",
    "watch y[130]",
    "continue",
]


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
                ascdbg("record", "-o", made, program, *options)
                keep(name, made)
        if not (FROZEN_2 / "session.ascrec").exists():
            outcome = batch(FROZEN_2 / "registers.ascrec", *SESSION, f"save {made}")
            assert outcome.status == 0, outcome.text
            keep("session", made)


if __name__ == "__main__":
    main()
