"""The commands and scripts that the manual shows do what it says, and it leaves nothing out."""

import re
import shlex
import subprocess
import sys

import click
import pytest

import ascdbg as api
from ascdbg.cli.group import ascdbg as command_line
from ascdbg.commands import COMMANDS
from ascdbg.views import VIEWS
from tests.support import ROOT, ascdbg, assert_calm

PAGES = {
    path.name: path for path in [*ROOT.glob("README*.md"), *sorted((ROOT / "docs").glob("*.md"))]
}
PROMPT = "(ascdbg) "


def text_of(page):
    return PAGES[page].read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.M | re.S)


def transcripts(page):
    """Each shell command's arguments, the debugger commands typed into it, and the lines shown."""
    for block in blocks(page, "console"):
        for transcript in re.split(r"^\$ ascdbg ", block, flags=re.M)[1:]:
            first, *rest = transcript.splitlines()
            typed = [line.removeprefix(PROMPT) for line in rest if line.startswith(PROMPT)]
            yield shlex.split(first), typed, [line for line in rest if not line.startswith(PROMPT)]


@pytest.fixture
def beside_the_samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ascdbg("samples", "--copy")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")])
def test_commands_print_what_is_shown(page, beside_the_samples):
    for arguments, typed, shown in transcripts(page):
        if any(argument.endswith(".asc") for argument in arguments):
            pytest.importorskip("ziglang")
        script = ["--batch", *(f for line in typed for f in ("-ex", line))] if typed else []
        outcome = ascdbg(*arguments, *script)
        assert_calm(outcome)
        assert outcome.status != 2, outcome.text
        printed = iter(outcome.text.splitlines())
        for line in shown:
            assert any(line in one for one in printed), f"{line!r} is not in:\n{outcome.text}"


def test_each_investigation_takes_at_most_five_commands():
    counts = [len(typed) for _, typed, _ in transcripts("tutorial.md") if typed]
    assert len(counts) >= 3 and max(counts) <= 5


@pytest.mark.parametrize("script", blocks("python-api.md", "python"), ids=["check", "emulate"])
def test_the_scripts_pass_their_assertions(script, beside_the_samples, tmp_path):
    (tmp_path / "script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", text_of(page))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.is_file(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings
            ]


def missing(names, *pages):
    spans = " ".join(span for page in pages for span in re.findall(r"`([^`\n]+)`", text_of(page)))
    return [name for name in names if not re.search(rf"(?<![\w-]){name}(?![\w-])", spans)]


def test_every_debugger_command_is_listed():
    assert missing([*COMMANDS, *VIEWS], "commands.md") == []


def test_every_option_is_listed():
    context = click.Context(command_line)
    commands = [command_line.get_command(context, n) for n in command_line.list_commands(context)]
    options = [one.opts for each in commands for one in each.params if one.opts[0][0] == "-"]
    pages = "command-line.md", "explore.md", "cpp.md"
    assert [names for names in options if missing(names, *pages) == names] == []


def test_the_public_api_is_listed():
    assert missing(api.__all__, "python-api.md") == []
