"""Builds a program, or finds it in the cache."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from emulator.frontends.cpp.compiler.cache import Cache, cache_directory
from emulator.frontends.cpp.compiler.driver import Driver
from emulator.frontends.cpp.compiler.receipts import Receipt
from emulator.frontends.cpp.compiler.toolchain import BuildError, Toolchain
from emulator.frontends.cpp.compiler.units import Executable, Unit
from emulator.machine.profiles import Profile


def build(
    units: Sequence[Unit], toolchain: Toolchain, profile: Profile, progress: Callable[[str], None]
) -> Executable:
    """Raises `BuildError`, or its subclass `Unsupported`."""
    driver = Driver(toolchain, progress)
    with _opened_cache(driver) as cache:
        receipt = Receipt(cache, units, driver, profile)
        if unchanged := receipt.redeem():
            return unchanged
        from emulator.frontends.cpp.compiler.compiling import Build  # Slow to import.

        with cache.scratch() as scratch:
            return Build(units, driver, cache, profile, scratch).executable(receipt)


def preprocessed(
    units: Sequence[Unit], toolchain: Toolchain, profile: Profile, progress: Callable[[str], None]
) -> str:
    """What the passes read of the first unit, apart from our headers. Raises as `build` does."""
    from emulator.frontends.cpp.compiler.compiling import Build

    driver = Driver(toolchain, progress)
    with _opened_cache(driver) as cache, cache.scratch() as scratch:
        return Build(units[:1], driver, cache, profile, scratch).preprocessed()


@contextmanager
def _opened_cache(driver: Driver) -> Iterator[Cache]:
    root = cache_directory()
    try:
        yield Cache(root, driver.waiting)
    except OSError as error:
        raise BuildError(f"cannot use the cache in {root} (set ASCDBG_CACHE): {error}") from error
