"""Recording a run straight into a file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from emulator.running.run import Run


@contextmanager
def recorded_to(run: Run, name: str, path: Path) -> Iterator[None]:
    """A killed run leaves what it had written. It stands in for an existing file only when it has
    ended, and until then is FILE.partial. Raises OSError if it could not be written."""
    if path.is_dir():
        raise IsADirectoryError(21, "Is a directory")
    path = path.absolute()
    is_stream = path.exists() and not path.is_file()
    draft = path if is_stream else path.with_name(f"{path.name}.partial")
    location, replaces = draft, path.exists()

    def publish() -> None:
        nonlocal location
        location = location.replace(path) if location != path else path

    def after_segment() -> None:
        if not replaces:
            with suppress(OSError):
                publish()

    file = draft.open("wb")

    def write(data: bytes) -> None:
        file.write(data)
        file.flush()

    try:
        run.record(name, write, after_segment)
        yield
    finally:
        with suppress(OSError):
            file.close()
        error = run.recorder.error if run.recorder else None
        if run.machine.launches and not error:
            publish()
        elif location != path:
            location.unlink(missing_ok=True)
    if error:
        raise error
