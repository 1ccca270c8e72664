"""Folders that CMake configures. Most cases stop before the build, which takes seconds."""

import shutil

import pytest

from emulator.frontends.cpp.projects.finding import targets_of
from emulator.frontends.cpp.projects.target import Request
from emulator.frontends.program import Program
from emulator.machine.settings import Settings
from tests.support import SAMPLES, ascdbg, assert_calm, batch

pytestmark = pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")

HEAD = """cmake_minimum_required(VERSION 3.16)
find_package(ASC REQUIRED)
project(p LANGUAGES ASC CXX)
"""
DEMO = HEAD + "add_executable(demo a.asc)\n"
KERNEL = "__global__ __vector__ void k() {}\nint main() { k<<<1>>>(); }\n"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my 算子" / "example"


def write(folder, files):
    """As an editor on Windows would."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8-sig", newline="\r\n")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def described(folder, tmp_path_factory):
    def describe(lists, files=(), arch=None, **options):
        write(folder, {"CMakeLists.txt": lists, "a.asc": KERNEL, **dict(files)})
        program, scratch = Program(str(folder), **options), tmp_path_factory.mktemp("scratch")
        return targets_of(Request(program, Settings(arch=arch), scratch, lambda: None))

    return describe


def test_options_come_from_cmake(described, folder):
    lists = f"""{DEMO}
        math(EXPR TILE "4 * 8")
        add_subdirectory(../common common)
        target_link_libraries(demo PRIVATE helpers m tiling_api)
        target_compile_features(demo PRIVATE cxx_std_17)
        target_compile_definitions(demo PRIVATE TILE=${{TILE}} NAME="a b" GONE)
        target_compile_options(demo PRIVATE -DFLAG -UGONE --cce-auto-sync=off
            $<$<COMPILE_LANGUAGE:ASC>:--npu-arch=dav-2201>)
        add_library(unlinked a.asc)"""
    common = "add_library(helpers b.cpp)\ntarget_include_directories(helpers PUBLIC .)"
    [target] = described(lists, {"../common/CMakeLists.txt": common, "../common/b.cpp": ""})
    first, second = target.units
    assert (first.path, second.path) == (folder / "a.asc", folder.parent / "common/b.cpp")
    assert sorted(first.defines) == ["FLAG", 'NAME="a b"', "TILE=32"] and not second.defines
    assert first.include_dirs[0] == folder.parent / "common"
    assert (target.arch, target.auto_sync) == ("dav-2201", False)


def test_a_script_with_comments_quoted_paths_and_pasted_spaces(described):
    script = """# 先运行 python3 scripts/gen_data.py 生成数据; ./demo 运行
        python3 "$HERE/my dir/scripts/gen_data.py" --total\u00a0500  # 生成
        ./demo\u3000first"""
    [target] = described(DEMO, {"run.sh": script, "scripts/gen_data.py": ""})
    assert (target.prepare[3:], target.arguments) == (["--total", "500"], ["first"])


def test_text_that_would_be_misread_is_named(described, folder, capsys):
    described(f'{DEMO}# a\u00a0b\nset(A "a\u3000b")')
    assert capsys.readouterr().err == ""
    (folder / "run.sh").write_text("./demo first", "utf-16")
    described(f"{DEMO}set(A\u00a0b)")
    told = capsys.readouterr().err
    assert "CMakeLists.txt:5: CMake reads a no-break" in told and "run.sh is UTF-16" in told


MODES = f"""set(CMAKE_ASC_ARCHITECTURES dav-2201 CACHE STRING "")
{DEMO}
set(MODE 1 CACHE STRING "")
option(FAST "" OFF)
if(NOT SCENARIO_NUM)
    message(FATAL_ERROR "no scenario")
endif()
math(EXPR doubled "2 * ${{MODE}}")
target_compile_definitions(demo PRIVATE MODE=${{doubled}} SCENARIO_NUM=${{SCENARIO_NUM}}
    $<$<BOOL:${{FAST}}>:FAST>)
"""
README = """```sh
CASE=3; ARCH=dav-2201  # 场景
cmake -DSCENARIO_NUM=$CASE -DMODE=0 -DCMAKE_ASC_ARCHITECTURES=$ARCH ..; make -j
python3 ../scripts/gen_data.py $CASE -m=0 \\
    --arch ${ARCH}  # 生成
./demo $CASE 2>&1 | tee run.log
python3 ../scripts/verify_result.py run.log;
cmake .. -DFAST=ON -DSCENARIO_NUM=3
python3 ../scripts/gen_data.py --fast
```"""
SCRIPTS = {"README.md": README, "scripts/gen_data.py": "", "scripts/verify_result.py": ""}


def test_the_readme_fills_gaps_and_its_arguments_follow_the_build(described):
    [target] = described(MODES, SCRIPTS)
    assert sorted(target.units[0].defines) == ["MODE=2", "SCENARIO_NUM=3"]
    assert target.prepare[3:] == ["3", "-m=1", "--arch", "dav-2201"]
    assert (target.arguments, target.log.name, target.verify[3:]) == (["3"], "run.log", ["run.log"])
    assert "-DSCENARIO_NUM=3 (as in the README)" in target.choices


@pytest.mark.parametrize(("default", "taken"), [(0, 3), (2, 2)])
def test_the_readme_replaces_a_default_only_if_cmake_rejects_it(described, default, taken):
    lists = MODES.replace(
        "option(FAST", f'set(SCENARIO_NUM {default} CACHE STRING "")\noption(FAST'
    )
    [target] = described(lists, SCRIPTS)
    assert f"SCENARIO_NUM={taken}" in target.units[0].defines
    assert ("-DSCENARIO_NUM=3 (as in the README)" in target.choices) == (taken == 3)


def test_a_define_is_a_variable_if_cmake_reads_it_and_else_a_macro(described):
    defines = ("SCENARIO_NUM=4", "MODE=5", "FAST=OFF", "OTHER=7")
    [target] = described(MODES, SCRIPTS, arch="Ascend950PR_9599", defines=defines)
    assert sorted(target.units[0].defines) == ["MODE=10", "OTHER=7", "SCENARIO_NUM=4"]
    assert target.prepare[3:] == ["4", "-m=5", "--arch", "dav-3510"]


def test_a_define_picks_among_the_readmes_commands(described):
    [target] = described(MODES, SCRIPTS, defines=("FAST=ON",))
    assert "FAST" in target.units[0].defines and target.prepare[3:] == ["--fast"]


def test_a_guessed_scenario_is_called_a_guess(described):
    [target] = described(MODES)
    assert "-DSCENARIO_NUM=1 (a guess)" in target.choices
    assert not target.prepare and not target.verify


def test_each_executable_with_a_kernel_is_run(described):
    lists = DEMO + "add_executable(other a.asc)\nadd_executable(tool tool.cpp)"
    targets = described(lists, {"tool.cpp": "int main() {}"})
    assert sorted(target.name for target in targets) == ["./demo", "./other"]


@pytest.mark.parametrize(
    ("files", "status", "said"),
    [
        ({"notes.txt": ""}, 2, "holds no kernel to run"),
        ({"inner/CMakeLists.txt": DEMO}, 2, "example/inner"),
        ({"op_kernel/k.cpp": "", "CMakeLists.txt": "add_modules_sources()"}, 2, "no kernel test"),
        ({"CMakeLists.txt": DEMO}, 2, "Cannot find source file:\n    a.asc"),
        ({"CMakeLists.txt": HEAD + 'message(FATAL_ERROR "no \x1b[1m")'}, 2, "CMakeLists.txt:4"),
        ({"CMakeLists.txt": DEMO, "a.asc": "int main() {}"}, 2, "builds no kernel"),
        ({"CMakeLists.txt": HEAD + "add_library(ops a.asc)", "a.asc": KERNEL}, 2, "library ops"),
        ({"CMakeLists.txt": HEAD + "npu_op_package(p TYPE RUN)"}, 2, "support `npu_op_package`"),
        (
            {"CMakeLists.txt": "set(CMAKE_ASC_ARCHITECTURES dav-9)\n" + DEMO, "a.asc": KERNEL},
            2,
            "no architecture `dav-9`",
        ),
        ({"CMakeLists.txt": DEMO, "a.asc": '#include "gone.h"\n' + KERNEL}, 2, "'gone.h' file not"),
        (
            {
                "CMakeLists.txt": DEMO,
                "a.asc": f'\n#include "hccl/hccl.h"\n#include <aclnnop/aclnn_add.h>\n{KERNEL}',
            },
            2,
            "`hccl/hccl.h`, `aclnnop/aclnn_add.h` (HCCL and the toolkit's libraries)",
        ),
        (
            {"CMakeLists.txt": DEMO, "a.asc": KERNEL, "scripts/gen_data.py": "import no_such_one"},
            2,
            "gen_data.py needs the Python module `no_such_one`",
        ),
        (
            {
                "CMakeLists.txt": DEMO,
                "a.asc": KERNEL,
                "scripts/verify_result.py": "print('[ERROR] x')",
            },
            3,
            "verify_result.py reports an error",
        ),
    ],
)
def test_a_message_names_the_cause(folder, files, status, said):
    write(folder, files)
    outcome = ascdbg("check", folder)
    assert_calm(outcome)
    assert outcome.status == status and said in outcome.err, outcome.err
    assert "/checkout/" not in outcome.err


def test_an_output_may_not_replace_the_projects_files(folder):
    write(folder, {"CMakeLists.txt": DEMO})
    outcome = ascdbg("check", folder, "--json", folder / "CMakeLists.txt")
    assert outcome.status == 2 and "a file of the project" in outcome.err


OLDER_PROJECT = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.16)
project(older)
set(SOC_VERSION Ascend910B4 CACHE STRING "")
set(ASCEND_CANN_PACKAGE_PATH /usr/local/Ascend CACHE PATH "")
include(${ASCEND_CANN_PACKAGE_PATH}/compiler/tikcpp/ascendc_kernel_cmake/ascendc.cmake)
find_package(Threads REQUIRED)
file(WRITE ${CMAKE_SOURCE_DIR}/made.h "#define MADE 100")
ascendc_library(kernels SHARED kernel.cpp)
ascendc_compile_definitions(kernels PRIVATE -DEXTRA=1000)
add_executable(main main.cpp)
target_link_libraries(main PRIVATE kernels Threads::Threads)
""",
    "tiling.h": "struct Tiling { int first, second; };",
    "kernel.cpp": """#include "kernel_operator.h"
#include "tiling.h"
extern "C" __global__ __aicore__ void sum(GM_ADDR y, float scale, int64_t offset, Tiling tiling)
{
    ((__gm__ float*)y)[0] = scale * (tiling.first + tiling.second) + offset + EXTRA;
    AscendC::printf("core %d\\n", (int)AscendC::GetBlockIdx());
}
""",
    "main.cpp": """#include <cstdio>
#include "acl/acl.h"
#include "aclrtlaunch_sum.h"
#include "made.h"
#include "tiling.h"
int main()
{
    void* y;
    float result;
    Tiling tiling{3, 4};
    aclrtMalloc(&y, 4, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtStream stream;
    aclrtCreateStream(&stream);
    if (ACLRT_LAUNCH_KERNEL(sum)(1, stream, y, 0.5, -2, &tiling)) return 1;
    aclrtSynchronizeStream(stream);
    aclrtMemcpy(&result, 4, y, 4, ACL_MEMCPY_DEVICE_TO_HOST);
    aclrtFree(y);
    aclrtDestroyStream(stream);
    std::printf("%g\\n", result + MADE);
    std::fclose(std::fopen("../tiling.h", "w"));
}
""",
    "README.md": "    ./main > run.log\n    python3 ../scripts/verify_result.py run.log",
    "scripts/verify_result.py": """import sys
open(__file__ + ".seen", "w")
assert open(sys.argv[1]).read() == "core 0\\n1101.5\\n"
print("verified")
""",
}


def test_an_older_project_launches_through_stubs_and_stays_untouched(folder):
    write(folder, OLDER_PROJECT)
    before = contents(folder.parent)
    outcome = ascdbg("check", folder)
    assert outcome.status == 0 and "verified" in outcome.out, outcome.text
    assert "CMakeLists.txt: Ascend910B4" in outcome.err and "no findings" in outcome.err
    assert contents(folder.parent) == before


def test_a_stub_for_no_kernel_is_named(folder):
    write(folder, {"main.cpp": '\n#include "aclrtlaunch_sum.h"\nint main() {}'})
    outcome = ascdbg("check", folder / "main.cpp")
    assert outcome.status == 2 and "a kernel `sum`, which no file" in outcome.err


def test_a_folder_is_recorded_explored_and_debugged(tmp_path):
    example, fixed = SAMPLES / "scale_shift/example", ("-D", "FIXED")
    recording = tmp_path / "run.ascrec"
    assert ascdbg("record", example, *fixed, "-o", recording).status == 0
    assert ascdbg("explore", example, *fixed, "--runs", 2).status == 0
    for target, options in ((example, fixed), (recording, ())):
        commands = "break scale_shift.cpp:40", "continue", "print count"
        assert "count = 128" in batch(target, *commands, options=options).out
