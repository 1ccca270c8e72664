"""Rewrites Ascend C's extensions into C++. Every line keeps its number, and calls their column."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from emulator.frontends.cpp.compiler.source import Source

# The types that ascdbg/language.h declares for the local memories.
_SPACES = {
    "__ubuf__": "_InU",
    "__local_mem__": "_InU",
    "__cbuf__": "_InL",
    "__ca__": "_InA",
    "__cb__": "_InB",
    "__cc__": "_InC",
    "__biasbuf__": "_InT",
    "__fbuf__": "_InF",
}
_QUALIFIER = rf"\b(?P<space>{'|'.join(_SPACES)})\b"
_TYPE = r"[\w\s:]+(?:<[^;(){}]*>[\w\s:]*)?"
_ALIGNMENT = r"(?:alignas|__attribute__)\s*\([^;\[]*?\)+"
_NAME = r"\w+(?:\s*##\s*\w+)*"
_DECLARATION = re.compile(rf"{_QUALIFIER}(?:\s*{_ALIGNMENT})?(?:{_TYPE})?\s(?={_NAME}\s*[\[{{,;])")
_BEFORE_QUALIFIER = re.compile(
    rf"(?:\A|[;{{}}):]|^[ \t]*#.*)(?P<words>(?:[\w\s\\\xef\xbb\xbf]|::|{_ALIGNMENT})*)\Z",
    re.MULTILINE,
)
_STORAGE = re.compile(r"\b(?:extern|static)\b")
_DECLARATOR = re.compile(rf"\s*({_NAME})\s*")
_AFTER_DECLARATOR = re.compile(
    rf"[ \t]*(?:{_ALIGNMENT}\s*)?(?:\{{\s*\}})?(?=\s*([,;])|\s*$)", re.MULTILINE
)
_GM_TABLE = re.compile(
    r"(?:\bconst(?:expr)?\s[\w\s]*?(__gm__)|\b(__gm__)[\w\s]*?\sconst(?:expr)?)\b"
    r"[\w\s:]*(?:\[[^\]]*\]\s*)+=?\s*\{"
)
_C_CAST = re.compile(
    rf"(?P<before>\breturn\s*|[^\w\s]\s*)\((?P<const>\s*(?:const\s+|volatile\s+)*)"
    rf"{_QUALIFIER}(?P<type>{_TYPE}\*\s*)\)(?=\s*[\w(&])"
)
_NAMED_CAST = re.compile(
    rf"\breinterpret_cast\s*<(?P<const>(?:const |volatile )*){_QUALIFIER}(?={_TYPE}\*\s*>)"
)
_LAUNCH = re.compile(r"(?<!operator)<<<(?P<configuration>[^;]*?)>>>(?=\s*\()")
_CALLEE_NAME = re.compile(r"(?:::\s*)?(?:\w+\s*(?:::|##)\s*)*\w+\s*$")
_ASSERT = re.compile(r"\b(?:AscendC::)?assert(?=\()")
_PROCESSORS = re.compile(
    r"(?:^|#[ \t]*define[ \t]+\w+[ \t]|[;{}>]|\b(?:inline|static|extern|constexpr|__\w+__))[ \t]*"
    r"(\[\s*(?:(?:host\s*,\s*)?aicore|aicore\s*,\s*host)\s*\])(?!\s*[({])",
    re.MULTILINE,
)
_ADDRESS_REGISTER = re.compile(r"\basc_(?:update_addr|create_iter)_reg_b\d+\s*(?=\()")
_COUNTING_LOOP = re.compile(r"\bfor\s*(\()[\w\s:]*?(\w+)\s*[={]")
_NOT_UNDER_TWIN = re.compile(
    r"#[ \t]*(ifndef[ \t]+__CCE_KT_TEST__)\b[^#{}]*?\b(?:SyncAll|IBSet|IBWait|CrossCore\w+Flag)\b"
    r"[^#{}]*#[ \t]*endif"
)
_WORK_NOT_UNDER_TWIN = re.compile(
    r"#[ \t]*(ifndef[ \t]+(?:__CCE_KT_TEST__|ASCENDC_CPU_DEBUG))\s+(?:__VEC_SCOPE__\b[^#]*|"
    r"(?:AscendC::)?(?:LoadData|DataCopy|DataCopyPad)\s*[<(][^#;]*;\s*)#[ \t]*endif"
)
_MATMUL_TYPE = re.compile(r"(?<![\w:])(?P<namespace>(?:::)?matmul_tiling::)?DataType::(DT_)")
_USES_MATMUL_TILING = re.compile(
    r"\busing\s+(?:namespace\s+matmul_tiling|matmul_tiling::DataType)\s*;"
)
_LOOSE_TEMPLATE = re.compile(
    r"\btemplate\s*<\s*(?:typename|class)(\s*,\s*int\s*\.\.\.)\s*>\s*(?:typename|class)\s+(\w+)\s*>"
    r"\s*struct\s+\w+\s*<\s*\2\s*<\s*\w+\s*>\s*>"
)


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def rewrite(source: Source, first: Iterable[Edit] = ()) -> str:
    """The edits in `first` win over those that begin within them."""
    own = sorted(
        [
            *_launches(source),
            *_arrays(source),
            *_gm_tables(source),
            *_casts(source),
            *_keywords(source),
            *_address_registers(source),
            *_hidden_from_twin(source),
            *_loose_templates(source),
            *_matmul_types(source),
        ]
    )
    edits = sorted([*first, *own], key=lambda edit: edit.start)
    pieces, position = [], 0
    for start, end, text in edits:
        if start >= position:
            first_line, *later = source.text[start:end].split("\n")
            pieces += [source.text[position:start], text.ljust(len(first_line))]
            pieces += ["\n" + " " * len(line) for line in later[text.count("\n") :]]
            position = end
    return "".join([*pieces, source.text[position:]])


def _launches(source: Source) -> Iterator[Edit]:
    """`kernel<T><<<blocks>>>(a)` becomes a call that can run `kernel<T>(a)` once for each core."""
    for launch in _LAUNCH.finditer(source.code):
        name_end = _before_template_arguments(source.code, launch.start())
        callee = _CALLEE_NAME.search(source.code, max(name_end - 200, 0), name_end)
        if callee:
            yield Edit(callee.start(), callee.start(), "ASCDBG_LAUNCH((")
            yield Edit(launch.start(), launch.start("configuration"), "),")
            yield Edit(launch.end("configuration"), launch.end(), ")")


def _loose_templates(source: Source) -> Iterator[Edit]:
    """Unlike the vendor's compilers, ours finds a specialisation for `T<U>` no less special than
    one for `Name<U>` if `T` has a pack. Without the pack, it matches the same types."""
    return (Edit(*found.span(1), "") for found in _LOOSE_TEMPLATE.finditer(source.code))


def _matmul_types(source: Source) -> Iterator[Edit]:
    """The vendor's build defines the macros `DT_FLOAT` and its like only with the kernel's headers,
    and ours before all else. So `matmul_tiling::DataType` has a second name for each."""
    if "matmul_tiling" in source.code:
        using = _USES_MATMUL_TILING.search(source.code)
        is_ours = using and not re.search(r"\benum\s+(?:\w+\s+)?DataType\b", source.code)
        for found in _MATMUL_TYPE.finditer(source.code):
            if found["namespace"] or is_ours:
                yield Edit(*found.span(2), "Dt_")


def _before_template_arguments(code: str, end: int) -> int:
    position = len(code[:end].rstrip())
    if not code.endswith(">", 0, position):
        return position
    angles = parentheses = 0
    while position > 0:
        position -= 1
        parentheses += {")": 1, "(": -1}.get(code[position], 0)
        if parentheses == 0:
            angles += {">": 1, "<": -1}.get(code[position], 0)
            if angles == 0:
                break
    return position


def _arrays(source: Source) -> Iterator[Edit]:
    """`__ubuf__ T x[N];` or `__ubuf__ T x{};` becomes a reference to what the emulator allocates.
    A macro may leave out the semicolon."""
    code = source.code
    for declaration in _DECLARATION.finditer(code):
        start = declaration.start()
        before = _BEFORE_QUALIFIER.search(code, max(start - 200, 0), start)
        if not before or re.search(r"\b(?:typedef|using)\b", before["words"]):
            continue  # a parameter, or a type
        edits, position, separator = [], declaration.end(), ","
        while separator == "," and (name := _DECLARATOR.match(code, position)):
            position = name.end()
            while code.startswith("[", position):
                position = source.closing(position) + 1
            after = _AFTER_DECLARATOR.match(code, position)
            if not after:
                break
            space = _SPACES[declaration["space"]]
            edits.append(Edit(name.start(1), name.end(1), f"(&{name[1]})"))
            edits.append(Edit(position, after.end(), f" = ASCDBG_ARRAY({space}, {name[1]})"))
            position, separator = after.end(1), after[1]
        if separator != ",":
            yield from edits
            if storage := _STORAGE.search(code, before.start("words"), start):
                yield Edit(*storage.span(), "")


def _gm_tables(source: Source) -> Iterator[Edit]:
    """`const __gm__ T table[N] = {...}` goes into a section, by which gm_tables.py knows it."""
    for table in _GM_TABLE.finditer(source.code):
        yield Edit(*table.span(table.lastindex or 0), "_InGM_")


def _casts(source: Source) -> Iterator[Edit]:
    """An integer cast to `__ubuf__ T*` is an offset in that memory, so the cast must say which."""
    for cast in _C_CAST.finditer(source.code):
        text = f"({cast['const']}{cast['type'].strip()})({_SPACES[cast['space']]})"
        yield Edit(cast.end("before"), cast.end(), text)
    for cast in _NAMED_CAST.finditer(source.code):
        yield Edit(*cast.span(), f"_In_cast<{_SPACES[cast['space']]},{cast['const']}")


def _keywords(source: Source) -> Iterator[Edit]:
    # What `__aicore__` and `__host_aicore__` stand for in the vendor's headers.
    for processors in _PROCESSORS.finditer(source.code):
        yield Edit(*processors.span(1), "")
    # A kernel's `assert` may go on with a format and its values.
    for call in _ASSERT.finditer(source.code):
        arguments = source.code[call.end() + 1 : source.closing(call.end())]
        if any(part.isspace() for part in arguments.split(",")[1:2]):  # a literal, blanked out
            yield Edit(*call.span(), "ascendc_assert")


def _address_registers(source: Source) -> Iterator[Edit]:
    """The C API's address registers take their indices from the hardware loops around them."""
    calls = list(_ADDRESS_REGISTER.finditer(source.code))
    loops = []
    for loop in _COUNTING_LOOP.finditer(source.code) if calls else ():
        start = source.closing(loop.start(1)) + 1
        body = re.compile(r"[{;]").search(source.code, start)
        end = source.closing(body.start()) if body and body[0] == "{" else body and body.start()
        loops.append((range(start, end or start), loop[2]))
    for call in calls:
        indices = [variable for body, variable in reversed(loops) if call.start() in body]
        end = source.closing(call.end()) + 1
        yield Edit(end, end, f".in({', '.join(indices[:4])})")


def _hidden_from_twin(source: Source) -> Iterator[Edit]:
    """Kernels hide from the CPU twin what it cannot run. Without the waits between cores they would
    race, and without their register functions or their copies they would compute nothing."""
    for pattern in (_NOT_UNDER_TWIN, _WORK_NOT_UNDER_TWIN):
        for block in pattern.finditer(source.code):
            yield Edit(*block.span(1), "if 1")
