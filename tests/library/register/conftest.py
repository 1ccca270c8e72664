import pytest

from tests.library.register.cases import Outcome


@pytest.fixture(scope="module")
def outcome(request, tmp_path_factory):
    """Of the module's CASES, whose kernel starts with its DECLARATIONS."""
    pytest.importorskip("ziglang")
    declarations = getattr(request.module, "DECLARATIONS", "")
    return Outcome(request.module.CASES, tmp_path_factory.mktemp("cases"), declarations)
