"""What the declarations of the high-level library share. Its calls are direct."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, product
from typing import Any

from emulator.library.advanced.steps import UNBOUND, Fields
from emulator.library.forms.declaring import Form, Forms, Lowering, api, snake_case
from emulator.library.forms.parameters import BOOL, U8, U32, Parameter, in_ub
from emulator.library.forms.types import FLOATS, Types
from emulator.library.kernel import Kernel
from emulator.machine.profiles import Pipe

DST, SRC, SRC0, SRC1 = map(in_ub, ("dst", "src", "src0", "src1"))
TMP = in_ub("temp_buffer", U8).may_point_nowhere
COUNT = U32("count")
REUSE = BOOL("is_reuse_source", False)
BASIC_BLOCK = BOOL("is_basic_block", False)

F = FLOATS
USUAL_TYPES = Types(F, F, "", F)
"""Those of most pages."""


def record(name: str, cpp: str, default: str = "", **fields: int) -> Parameter:
    """A struct that the lowering gets as `Fields`. `fields` are those of its C++ `default`."""
    made = Parameter(name, f"const {cpp}&", "structure", kind=object)
    return made.optional(fields, default) if default else made


def either(name: str, cpp: str) -> Parameter:
    """A tensor or a number, whose type is the template parameter `cpp`."""
    return Parameter(name, f"const {cpp}&", "object", nullable=True)


def _on_vector_pipe(lower: Lowering, parameters: tuple[str | Parameter, ...]) -> Lowering:
    records = [
        each.name
        for each in parameters
        if isinstance(each, Parameter) and each.kind is object and each.use == "passed"
    ]

    must_be_given = any(each is TMP for each in parameters)

    def lowering(kernel: Kernel, **arguments: Any) -> Any:
        if Pipe.V not in kernel.context.pipes:
            return kernel.skip("pipe V")
        for name in records:
            arguments[name] = Fields(arguments[name])
        if must_be_given and arguments["temp_buffer"] is None:
            arguments["temp_buffer"] = UNBOUND
        return lower(kernel, **arguments)

    return lowering


def overloads(
    lower: Lowering,
    *parameters: Any,
    templates: tuple[str | Parameter, ...],
    **options: Any,
) -> Iterator[Form]:
    """C++ forms, with and without each of the lists among `parameters`."""
    choices = ([each, []] if isinstance(each, list) else [[each]] for each in parameters)
    for chosen in product(*choices):
        listed = tuple(chain.from_iterable(chosen))
        lowering = _on_vector_pipe(lower, listed + templates)
        yield Form(lowering, listed, templates, core="vector", direct=True, python=False, **options)


def in_python(lower: Lowering, *parameters: Parameter, **options: Any) -> Form:
    """pyasc's one signature. Each parameter comes under the name that `lower` has for it."""
    lowering = _on_vector_pipe(lower, parameters)
    return Form(lowering, parameters, core="vector", direct=True, cpp=False, **options)


def renaming(lower: Lowering, **names: str) -> Lowering:
    """`names` gives the lowering's word for each of pyasc's keywords that differs."""
    return lambda kernel, **given: lower(kernel, **{names.get(k, k): v for k, v in given.items()})


def high_level(name: str, *forms: Forms, py: bool | str = False, **shared: Any) -> None:
    """With `py`, `asc.adv` has it too."""
    python = f"adv.{snake_case(name) if py is True else py}" if py else False
    api(name, *forms, py=python, **shared)
