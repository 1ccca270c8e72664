"""Data movement."""

from emulator.frontends.pyasc.calls import api
from emulator.library import copies

EXPORTS = {"asc": {"data_copy": api(copies.data_copy)}}
