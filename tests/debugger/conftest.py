from functools import cache
from pathlib import Path

import pytest

from tests.support import SAMPLES, ascdbg, assert_calm, batch

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """The recording of `styles`, of a sample, or of a kernel of faults.py."""

    @cache
    def record(name):
        path = tmp_path_factory.mktemp("recordings") / f"{name}.ascrec"
        own = [one for one in (HERE / f"{name}.py", SAMPLES / f"{name}.py") if one.exists()]
        ascdbg("record", "-o", path, *(own or [HERE / "faults.py", "--", name]))
        return path

    return record


@pytest.fixture
def debug(recorded):
    """The JSON answer to each command, in a replay. Unless `may_fail`, every command must work."""

    def run(name, *commands, may_fail=False):
        outcome = batch(recorded(name), *commands)
        assert_calm(outcome)
        assert may_fail or outcome.status == 0, outcome.err
        return outcome.lines

    return run


@pytest.fixture
def line():
    """The number of the one line of styles.py or faults.py that ends in this comment."""

    def find(comment):
        texts = [(HERE / name).read_text() for name in ("styles.py", "faults.py")]
        (number,) = [
            number
            for text in texts
            for number, one in enumerate(text.splitlines(), 1)
            if one.endswith(f"# {comment}")
        ]
        return number

    return find
