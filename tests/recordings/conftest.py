from pathlib import Path

import pytest

from tests.support import batch


@pytest.fixture
def replay(tmp_path, monkeypatch):
    """Runs debugger commands on a file that holds the given bytes."""
    monkeypatch.chdir(tmp_path)

    def replay(data, *commands):
        Path("run.ascrec").write_bytes(data)
        return batch("run.ascrec", *commands)

    return replay
