"""Vector operations."""

from emulator.frontends.pyasc.calls import api
from emulator.library.vector import elementwise

EXPORTS = {"asc": {"add": api(elementwise.add)}}
