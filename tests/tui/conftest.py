import pytest


@pytest.fixture(autouse=True)
def plain_surroundings(tmp_path, monkeypatch):
    """Files that the app saves go to a folder of the test's own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "configuration"))
    for variable in ("NO_COLOR", "ASCDBG_THEME", "COLUMNS", "LINES"):
        monkeypatch.delenv(variable, raising=False)
