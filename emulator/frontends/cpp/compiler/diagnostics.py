"""Turns a failed build into the names that ascdbg lacks, or into errors at the user's lines."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from emulator.frontends.cpp.compiler.headers import Headers
from emulator.frontends.cpp.compiler.libraries import HCCL_NAME, library_of
from emulator.frontends.cpp.compiler.source import Source
from emulator.frontends.cpp.compiler.toolchain import BuildError, Unsupported, Use
from emulator.machine.sites import read_source

MOST_ERRORS = 8

_MORE_FILES = "\nname each other file of the program with --source FILE"
_VENDOR_NAMES = Path(__file__).with_name("vendor_names.txt")
_DIAGNOSTIC = re.compile(r"^(.+?):(\d+):(\d+): (?:fatal )?(error|note): (.*)$", re.MULTILINE)
_NOT_FOUND = re.compile(r"fatal error: '(.+)' file not found")
_OPBASE_HEADER = re.compile(r"atvoss/|op_kernel/(?:math_util|platform_util|load_store_utils)\.h")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)', re.MULTILINE)
_UNDEFINED = re.compile(r"undefined (?:symbol: |reference to [`'])([^'\n]+)")
_UNKNOWN = re.compile(
    r"(?:undeclared identifier|unknown type name|no \w+ named) '(\w+)'"
    r"(?! in (?!(?:namespace )?'(?:AscendC|platform_ascendc)))"
)
_ACL = re.compile(r"acl[A-Za-z]\w+|ACL_\w+")
_PRIVATE = re.compile(r"\baddress_\.(?:logicPos|bufferAddr|dataLen)\b|\bTBuffAddr\b")
_COLLISION = re.compile(r"redefinition of '(\w+)'|class member cannot be redeclared")
_ADDRESS_SPACE = re.compile(r"__(?:gm|ubuf|cbuf|ca|cb|cc)__[^,()]*\*")


class _Error(NamedTuple):
    file: str
    line: int
    column: int
    message: str


def missing_header(output: str) -> str:
    missing = _NOT_FOUND.search(output)
    return missing[1] if missing else ""


def files_with_errors(output: str) -> set[str]:
    return {file for file, *_ in _DIAGNOSTIC.findall(output)}


def is_the_users_alone(output: str, sources: Mapping[str, Source], headers: Headers) -> bool:
    """Whether the compiler names places, and none in a header of the system's."""
    files = files_with_errors(output)
    return bool(files) and all(
        os.path.realpath(file) in sources or headers.name_of(file) for file in files
    )


def explain_failure(output: str, sources: Mapping[str, Source], headers: Headers) -> BuildError:
    errors = list(dict.fromkeys(_errors(output, sources)))
    if uses := _library_headers(missing_header(output), errors, headers):
        return Unsupported(uses, "call the kernels that need none of these with `ascdbg.load`")
    if uses := _hccl_uses(errors, sources):
        return Unsupported(uses, "ascdbg emulates one device, so kernels cannot communicate")
    if uses := [*_unsupported_uses(errors, sources, headers), *_private_uses(errors, sources)]:
        return Unsupported(uses)
    if uses := list(_colliding_overloads(errors, sources)):
        return Unsupported(uses, "give each overload its own name")
    program = Path(next(iter(sources))).name
    missing = _NOT_FOUND.search(output)
    if missing and errors and errors[0].file not in sources:
        return BuildError(f"-include {missing[1]}: no such file, here or in the folders of headers")
    undefined = list(dict.fromkeys(_UNDEFINED.findall(output)))
    if "main" in undefined:
        return BuildError(
            f"{program} has no `main`: ascdbg runs whole programs, host side included{_MORE_FILES}"
            ", or launch its kernels from Python with `ascdbg.load`"
        )
    if undefined:
        names = ", ".join(undefined)
        return BuildError(f"{program} uses, and does not define: {names}{_MORE_FILES}")
    shown = [_render(error, sources) for error in errors[:MOST_ERRORS]]
    if len(errors) > MOST_ERRORS:
        shown.append(f"... and {len(errors) - MOST_ERRORS} more")
    if _OPBASE_HEADER.match(missing_header(output)):
        shown.append("that header is opbase's: clone opbase beside this repository, or pass -I")
    return BuildError("\n".join([f"{program} does not compile", *(shown or [output.strip()])]))


def _hccl_uses(errors: list[_Error], sources: Mapping[str, Source]) -> list[Use]:
    """Nothing else that such a kernel lacks matters."""
    uses = {
        name: Use(name, "HCCL", error.file, error.line)
        for error in reversed(errors)
        for name in _UNKNOWN.findall(error.message)
        if HCCL_NAME.fullmatch(name)
    }
    users = {name for name in uses if any(source.defines(name) for source in sources.values())}
    return [use for name, use in reversed(uses.items()) if name not in users]


def _private_uses(errors: list[_Error], sources: Mapping[str, Source]) -> list[Use]:
    """Some operators point a tensor at memory by writing to its private fields."""
    uses = {
        found[0]: Use(found[0], "the private fields of a tensor", error.file, error.line)
        for error in reversed(errors)
        if (source := sources.get(error.file))
        for found in _PRIVATE.finditer(source.line_text(error.line))
    }
    return list(reversed(uses.values()))


def _library_headers(missing: str, errors: list[_Error], headers: Headers) -> list[Use]:
    """The compiler stops at the first that is missing, so the rest are found in that file."""
    if not (errors and library_of(missing)):
        return []
    first = errors[0]
    included = _INCLUDE.findall(read_source(first.file))
    ours = {headers.name_of(str(file)) for file in headers.texts}
    names = dict.fromkeys([missing, *(name for name in included if name not in ours)])
    libraries = {name: library for name in names if (library := library_of(name))}
    family = " and ".join(sorted(set(libraries.values())))
    return [Use(name, family, first.file, first.line) for name in libraries]


def _colliding_overloads(errors: list[_Error], sources: Mapping[str, Source]) -> Iterator[Use]:
    """Qualifiers such as `__gm__` are empty macros here."""
    for error in errors:
        if _COLLISION.match(error.message) and (source := sources.get(error.file)):
            start = source.offset(error.line, error.column)
            name, _, parameters = source.code[start : source.call_end(start)].partition("(")
            if _ADDRESS_SPACE.search(parameters):
                family = "overloads that differ only in address spaces"
                yield Use(name.strip(), family, error.file, error.line)


def _errors(output: str, sources: Mapping[str, Source]) -> Iterator[_Error]:
    """Each error; one inside a header moves to the user's line that instantiated it."""
    groups: list[list[_Error]] = []
    for file, line, column, level, message in _DIAGNOSTIC.findall(output):
        if level == "error":
            groups.append([])
        if groups:
            groups[-1].append(_Error(os.path.realpath(file), int(line), int(column), message))
    latest = None
    for group in groups:
        # The compiler tells how it came into a template only with the first error there.
        latest = next((each for each in group if each.file in sources), latest)
        yield (latest or group[0])._replace(message=group[0].message)


def _render(error: _Error, sources: Mapping[str, Source]) -> str:
    headline = f"{error.file}:{error.line}:{error.column}: error: {error.message}"
    source = sources.get(error.file)
    if source is None:
        return headline
    return f"{headline}\n{error.line:5} | {source.line_text(error.line).strip()}"


def _vendor_families() -> dict[str, str]:
    families: dict[str, str] = {}
    for section in _VENDOR_NAMES.read_text("utf-8").split("\n[")[1:]:
        family, _, names = section.partition("]")
        families |= dict.fromkeys(names.split(), family)
    return families


def _unsupported_uses(
    errors: list[_Error], sources: Mapping[str, Source], headers: Headers
) -> list[Use]:
    """Once the compiler trips on one of the vendor's names, every such name in the program."""
    families = _vendor_families()
    uses: dict[str, Use] = {}

    @cache
    def is_users(name: str) -> bool:
        return any(source.defines(name) for source in sources.values())

    for error in errors:
        for name in _UNKNOWN.findall(error.message):
            family = "ACL runtime" if _ACL.fullmatch(name) else families.get(name)
            if not family and name.startswith("asc_") and "did you mean" not in error.message:
                family = "C API"  # The vendor adds names every month.
            # `AscendC::Sigmoid` is the vendor's, though the user may have a `Sigmoid` too.
            if family and ("'AscendC" in error.message or not is_users(name)):
                uses.setdefault(name, Use(name, family, error.file, error.line))
    declared = {word for path in headers.texts for word in re.findall(r"\w+", Source(path).code)}
    failed_lines = {(error.file, error.line) for error in errors}
    # The compiler gives up early, so the rest are found by their spelling.
    later = [
        Use(
            found[0].removeprefix("AscendC::"),
            families[found[1]],
            path,
            source.line_at(found.start()),
        )
        for path, source in sources.items()
        for found in re.finditer(
            r"(?:AscendC::|\b(?=asc_|__|Reg::|MicroAPI::))(\w+)(?:::[A-Z]\w+)?", source.code
        )
        if found[1] in families and found[1] not in declared and not is_users(found[1])
    ]
    if not uses and not any((use.file, use.line) in failed_lines for use in later):
        return []
    for use in later:
        uses.pop(use.name.partition("::")[0] if "::" in use.name else "", None)
        uses.setdefault(use.name, use)
    return list(uses.values())
