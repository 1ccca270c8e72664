"""`pytest --ascdbg`. Without that option, this adds options and imports nothing more."""

from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ascdbg", "running Ascend C kernels on the ascdbg emulator")
    group.addoption("--ascdbg", action="store_true", help="run kernels on the emulator")
    group.addoption(
        "--ascdbg-ignore",
        action="append",
        default=[],
        metavar="CODE",
        help="do not fail a test on this kind of finding",
    )
    group.addoption("--ascdbg-arch", metavar="ARCH", help="override the tests' architecture")
    group.addoption("--ascdbg-seed", type=int, metavar="N", help="use a random legal schedule")
    group.addoption(
        "--ascdbg-dir",
        default="ascdbg-failures",
        metavar="DIR",
        help="where recordings of failed tests go (default: %(default)s)",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # This early, because a conftest.py may import asc.
    if getattr(early_config.known_args_namespace, "ascdbg", False):
        from ascdbg.pytest_plugin.emulated_tests import EmulatedTests

        early_config.pluginmanager.register(EmulatedTests(early_config), "ascdbg-tests")
