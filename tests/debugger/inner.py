"""Shared by the tests of places inside an instruction."""

from functools import cache

from tests.support import ascdbg, assert_calm, batch


def recorder(program, folders):
    """Records a program once for each argument and options."""

    @cache
    def record(argument, *options):
        path = folders.mktemp(program.stem) / f"{argument}.ascrec"
        ascdbg("record", "-o", path, *options, program, "--", argument)
        return path

    return record


def answers_to(recording, commands, status=0):
    outcome = batch(recording, *commands)
    assert_calm(outcome)
    assert outcome.status == status, outcome.err
    return outcome.lines


def values(answers):
    return [each["value"] for each in answers if "value" in each]
