"""Words an exception that is ascdbg's own fault."""

import traceback
from pathlib import Path

INTERNAL_ERROR = "internal error: this is a fault in ascdbg, not in your program"


class FaultInWorker(Exception):
    """Holds the words that another process found for its fault."""


def internal_error(error: BaseException) -> str:
    if isinstance(error, FaultInWorker):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    return f"{INTERNAL_ERROR}\n  {type(error).__name__}: {str(error)[:500]} ({place})"
