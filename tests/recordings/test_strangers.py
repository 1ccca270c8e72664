"""A stranger's recording runs no code, touches no file, sends no escape, and has limits."""

import struct
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
import zstandard
from msgspec import Raw, msgpack

from ascdbg.commands.table import COMMANDS
from emulator.history.chunks import MAX_SIZES
from tests.recordings import anatomy
from tests.recordings.anatomy import (
    EVENT_LIST,
    EVENTS,
    HEADER,
    OUTPUT,
    SESSION,
    SUMMARY,
    Chunk,
    first,
    frozen,
    put_together,
    taken_apart,
    with_texts,
)
from tests.recordings.crafting import TOUR
from tests.support import ascdbg, assert_calm

AUDITED = """
import sys
from ascdbg.cli.group import run

def audit(event, arguments):
    reaches_out = event.startswith(("open", "os.", "shutil.", "subprocess.", "socket.", "exec"))
    if reaches_out and "bait" in repr(arguments):
        print("REACHED", event, arguments)

sys.addaudithook(audit)
run(sys.argv[1:])
open("bait", "w").close()
"""
CODE = [
    "open('bait', 'w')",
    "__import__('os').mkdir('bait')",
    "y.tofile('bait')",
    "[c for c in ().__class__.__base__.__subclasses__()]",
    "(lambda: exec('bait'))()",
]


def test_it_runs_no_code_and_uses_no_path_that_it_names(tmp_path):
    parts, bait = taken_apart(frozen("session")), str(tmp_path / "bait.py")
    Path(bait).write_text("# a secret\n" * 100)
    for chunk in parts:
        chunk.value = with_texts(chunk.value, lambda text: bait if text.endswith(".py") else text)
    first(parts, SUMMARY, "sources")["sources"].clear()
    session = first(parts, SESSION)
    arguments = ["bait.ascrec", "y bait.npy", "bait.json", f"{bait}:3", *CODE]
    words = [word for one in COMMANDS.values() for word in (one.name, one.name[:3], *one.aliases)]
    session["commands"] = [f"{word} {argument}" for word in words for argument in arguments]
    session["commands"] += ["print 1\nsave bait.ascrec", "print 1; save bait.ascrec", "!touch bait"]
    session["breakpoints"] = [
        {"number": number, "command": "break", "spec": "muls", "condition": code}
        for number, code in enumerate(CODE, 1)
    ]
    (tmp_path / "run.ascrec").write_bytes(put_together(parts))
    script = [part for line in ("reverse-continue", "list", *TOUR) for part in ("-ex", line)]
    command = [sys.executable, "-c", AUDITED, "run.ascrec", "--batch", *script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    # The one report is of the last line of AUDITED, which shows that the hook works.
    assert done.stdout.count("REACHED") == 1 and "REACHED" in done.stdout.splitlines()[-1]
    assert "skipped: it uses files" in done.stdout and "secret" not in done.stdout + done.stderr


HOSTILE = "\x1b]0;owned\x07\x9b2J\r[/b]"


@pytest.mark.parametrize("name", ["session", "deadlock", "cpp_atomics"])
def test_no_text_in_it_steers_the_terminal(replay, name):
    parts = taken_apart(frozen(name))
    variables = {*first(parts, SUMMARY, "launch")["launch"]["arguments"], "i", "ticket"}

    def poisoned(text):
        is_free_text = any(mark in text for mark in " ./") or text in variables
        return HOSTILE + text if is_free_text and text != "kernel exit" else text

    for chunk in parts:
        chunk.value = with_texts(chunk.value, poisoned)
    first(parts, SUMMARY, "launch")["launch"]["name"] = HOSTILE
    for site in first(parts, SUMMARY, "sites")["sites"]:
        site["function"] = site["target"] = HOSTILE
    parts.insert(1, Chunk(OUTPUT, [0, HOSTILE, False]))
    Path("run.ascrec").write_bytes(put_together(parts))
    script = [part for line in TOUR for part in ("-ex", line)]
    outcome = ascdbg("run.ascrec", "--batch", *script)
    assert_calm(outcome)
    assert outcome.out.count(r"\x1b]0;owned\x07\x9b2J\x0d[/b]") > 10


def nested(depth):
    """As MessagePack, since an encoder would refuse it."""
    return Raw(b"\x82\xa4type\xa4list\xa5items\x91" * depth + b"\x00")


def huge_chunk(parts):
    data = put_together(parts[:1])
    return data + anatomy.chunk_header(SUMMARY, 9, (1 << 32) - 1, len(data)) + bytes(9)


def chunk_larger_than_it_says(parts):
    data = put_together(parts[:1])
    stored = zstandard.ZstdCompressor(write_checksum=True).compress(bytes(1 << 27))
    return data + anatomy.chunk_header(SUMMARY, len(stored), 100, len(data)) + stored


def huge_memory(parts):
    first(parts, SUMMARY, "memories")["memories"][0][2] = 1 << 50


def huge_range(parts):
    memory = first(parts, SUMMARY, "memories")["memories"][0]
    memory[2] = 1 << 35
    first(parts, SUMMARY, "reads")["reads"][memory[0]] = struct.pack("<qqq", 1, 0, 1 << 35)


def huge_instruction(parts):
    first(parts, EVENTS)[0][0][1]["shape"] = [1 << 20, 1 << 20]


def many_large_instructions(parts):
    operations = first(parts, EVENTS)[0]
    operations += [["copy", operations[0][1] | {"shape": [(1 << 26) - n]}] for n in range(9)]


def huge_launch(parts):
    first(parts, SUMMARY, "launch")["launch"]["blocks"] = 1 << 40


def huge_line(parts):
    first(parts, SUMMARY, "sites")["sites"][0]["line"] = 1 << 40


def deep_value(parts):
    first(parts, SUMMARY, "launch")["launch"]["constants"]["deep"] = nested(33)


def bottomless_value(parts):
    next(event for event in first(parts, EVENTS)[EVENT_LIST] if event[0] == 4)[3] = nested(200_000)


def many_commands(parts):
    first(parts, SESSION)["commands"] = ["stepi"] * 10_001


@pytest.mark.parametrize(
    "craft, words",
    [
        (huge_chunk, f"limit of {MAX_SIZES[SUMMARY]:,} bytes"),
        (chunk_larger_than_it_says, "not what its header says"),
        (huge_memory, "a memory of 1,125,899,906,842,624 bytes"),
        (huge_range, "limit of 2,147,483,648 bytes"),
        (huge_instruction, "the limit is 67,108,864"),
        (many_large_instructions, "limit of 268,435,456 elements"),
        (huge_launch, "a launch of 1099511627776 blocks"),
        (huge_line, "a line outside 0 to 16,777,216"),
        (deep_value, "nested over 32 deep"),
        (bottomless_value, "damaged"),
        (many_commands, "over 10,000 breakpoints, bookmarks or commands"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_limit_is_enforced_before_allocating(replay, craft, words):
    replay(frozen("session"), "goto end")  # Imports would count too.
    parts = taken_apart(frozen("session"))
    data = craft(parts) or put_together(parts)
    tracemalloc.start()
    try:
        outcome = replay(data, "goto end")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert outcome.status == 2 and words in outcome.err
    assert peak < 16 << 20


def test_a_small_file_cannot_unpack_to_a_large_one(replay):
    data = put_together([Chunk(HEADER, first(taken_apart(frozen("session")), HEADER))])
    payload = msgpack.encode([0, "x" * (1 << 23), False])
    for _ in range(12):
        data += anatomy.chunk_bytes(OUTPUT, payload, len(data))
    assert "it unpacks to more than the limit" in replay(data).err
