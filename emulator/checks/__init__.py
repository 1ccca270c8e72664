"""Observers that turn the machine's events into findings, one file per kind of fault."""

from emulator.machine.machine import Machine


def watch(machine: Machine) -> None:
    """Attach every check."""
