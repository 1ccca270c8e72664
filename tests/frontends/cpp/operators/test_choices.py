"""What is read from an operator's files. Nothing here is compiled."""

import shutil
from pathlib import Path

import pytest

from emulator.frontends.cpp.projects.finding import targets_of
from emulator.frontends.cpp.projects.target import Request
from emulator.frontends.program import Program, ProgramError
from emulator.machine.settings import Settings

TESTS = "tests/ut/op_kernel"


@pytest.fixture
def operator(tmp_path):
    top = shutil.copytree(Path(__file__).with_name("repository"), tmp_path / "my ops 算子")
    return top / "math/shift"


@pytest.fixture
def describe(tmp_path_factory):
    def targets(path, arch=None):
        scratch = tmp_path_factory.mktemp("scratch")
        return targets_of(Request(Program(str(path)), Settings(arch=arch), scratch, lambda: None))

    return targets


def test_each_test_of_a_folder_gets_its_own_product_and_kernel(operator, describe):
    shutil.copy(operator / TESTS / "test_shift.cpp", operator / TESTS / "test_shift_apt.cpp")
    assert [
        (each.arch, each.auto_sync, each.units[1].path.name) for each in describe(operator)
    ] == [
        ("ascend910B1", False, "shift.cpp"),
        ("ascend950pr_9599", True, "shift_apt.cpp"),
    ]
    assert [each.origin for each in describe(operator, "dav-3510")] == ["test_shift_apt.cpp"]


@pytest.mark.parametrize("place", ["third_party/opbase", "../opbase"])
def test_opbase_is_found_where_it_is_usually_cloned(operator, describe, place):
    headers = (operator.parents[1] / place / "include/op_common").resolve()
    assert headers not in describe(operator)[0].units[1].include_dirs
    headers.mkdir(parents=True)
    assert headers in describe(operator)[0].units[1].include_dirs


def test_a_cmake_file_as_windows_saves_it(operator, describe):
    text = (
        '\ufeff# 注释 (\nAddOpsTestCase(OP_NAME shift SOC_VERSION "ascend910b"\n'
        '  OTHER_COMPILE_OPTIONS "-DA=1;-DB -include${CMAKE_CURRENT_SOURCE_DIR}/first.h")\n'
    )
    (operator / TESTS / "CMakeLists.txt").write_text(text, "utf-8", newline="\r\n")
    (target,) = describe(operator)
    assert (target.arch, target.choices[:2]) == ("ascend910b", ["-DA=1", "-DB"])
    assert target.units[0].forced_includes[-1] == operator / TESTS / "first.h"
    (operator / TESTS / "CMakeLists.txt").write_text(text, "utf-16")
    with pytest.raises(ProgramError, match=r"CMakeLists\.txt: this is UTF-16"):
        describe(operator)


def test_what_cmake_copies_into_the_build_folder_is_there(operator, describe):
    with open(operator / TESTS / "CMakeLists.txt", "a") as file:
        file.write("""
            set(data ${CMAKE_CURRENT_SOURCE_DIR}/shift_data)
            set(here ${CMAKE_BINARY_DIR}/tests/ut/op_kernel)
            add_custom_command(OUTPUT scripts
                COMMAND ${CMAKE_COMMAND} -E copy ${data}/gen_data.py ${here}
                COMMAND ${CMAKE_COMMAND} -E copy_if_different ${data}/gen_data.py ${here}/other.py
                COMMAND ${CMAKE_COMMAND} -E copy_directory ${data} ${here}/data
                COMMAND ${CMAKE_COMMAND} -E copy ${data}/gen_data.py ${data}/in_checkout.py
                COMMAND ${CMAKE_COMMAND} -E copy ${data}/gen_data.py ${CMAKE_BINARY_DIR}/../common
                DEPENDS ${data}/compare_data.py)
        """)
    before = {*operator.parents[1].rglob("*")}
    cwd = describe(operator)[0].cwd
    assert {str(file.relative_to(cwd)) for file in cwd.rglob("*.py")} == {
        "gen_data.py",
        "other.py",
        "data/gen_data.py",
        "data/compare_data.py",
    }
    assert {*operator.parents[1].rglob("*")} == before


BY_PRODUCT = """
if("${ASCEND_COMPUTE_UNIT}" STREQUAL "%s")
    add_ops_compile_options(OP_NAME ShiftV2 OPTIONS --cce-auto-sync=on -Werror)
else()
    add_ops_compile_options(OP_NAME ShiftV2 OPTIONS --cce-auto-sync=off)
endif()
"""


@pytest.mark.parametrize(
    ("text", "is_on"),
    [
        ("add_kernel_sources(AUTO_SYNC false)", False),
        ("add_kernel_sources(COMPUTE_UNITS ascend910b AUTO_SYNC FALSE)", False),
        ("add_kernel_sources(COMPUTE_UNITS ascend950 AUTO_SYNC false)", None),
        ("# add_kernel_sources(AUTO_SYNC false)", None),
        (BY_PRODUCT % "ascend910b", True),
        (BY_PRODUCT % "ascend910_95", False),
    ],
)
def test_automatic_synchronisation_from_the_operators_cmake(operator, describe, text, is_on):
    shutil.rmtree(operator.parents[1] / "scripts")
    (operator / "op_kernel/CMakeLists.txt").write_text(text)
    assert describe(operator)[0].auto_sync is is_on


@pytest.mark.parametrize(
    ("options", "is_skipped"),
    [
        ("--cce-no-dcache-flush", True),
        ('"-mllvm -cce-aicore-dcci-before-kernel-end=false"', True),
        ("-Werror", False),
    ],
)
def test_the_final_flush_follows_the_operators_cmake(operator, describe, options, is_skipped):
    (operator / "op_kernel/CMakeLists.txt").write_text(f"add_kernel_sources(OPTIONS {options})")
    assert describe(operator)[0].no_dcache_flush is is_skipped


def test_a_test_that_no_build_names_follows_the_operators_definition(operator, describe):
    (operator / TESTS / "CMakeLists.txt").unlink()
    assert describe(operator)[0].arch == "ascend950"
    (target,) = describe(operator, "dav-2201")
    assert target.choices == ["DTYPE_X=float (a guess)", "DTYPE_Y=float (a guess)"]


def test_a_broken_table_is_named(operator, describe):
    next(operator.parents[1].rglob("ascendc_config.json")).write_text("[{")
    with pytest.raises(ProgramError, match=r"ascendc_config\.json: "):
        describe(operator)
