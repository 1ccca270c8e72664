"""The process in which a debugged program runs. It sends a recording down a pipe, and after each
segment waits until the debugger asks for another."""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
import threading

import msgspec

from emulator.frontends.program import Program, progress_stream
from emulator.machine.settings import Settings
from emulator.running.run import Run


def main() -> None:
    gc.set_threshold(300_000)  # Imports make many objects and no garbage.
    chunks, credits = os.fdopen(int(sys.argv[1]), "wb"), int(sys.argv[2])
    progress_stream.set(os.fdopen(int(sys.argv[3]), "w", encoding="utf-8", errors="replace"))
    program, settings = msgspec.convert(json.loads(sys.argv[4]), tuple[Program, Settings])
    for descriptor in (chunks.fileno(), credits, progress_stream.get().fileno()):
        os.set_inheritable(descriptor, False)
    allowed = threading.Semaphore(0)

    def take_credits() -> None:
        while os.read(credits, 1):
            allowed.release()
        # The debugger is gone, however it went. Take the program's own children along.
        os.killpg(0, signal.SIGKILL)

    def write(data: bytes) -> None:
        chunks.write(data)
        chunks.flush()

    def wait_for_credit() -> None:
        allowed.acquire()

    threading.Thread(target=take_credits, daemon=True).start()
    run = Run(settings)
    recorder = run.record(os.path.basename(program.path), write, wait_for_credit)
    run.execute(program, passes_output_on=False)
    if recorder.error:
        sys.exit(f"ascdbg cannot record any further: {recorder.error}")
