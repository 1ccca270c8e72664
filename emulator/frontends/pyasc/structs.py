"""`Struct` arguments and `asc.array`: typed storage in the scalar unit."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any, ClassVar

from emulator.frontends.pyasc.current import KERNEL
from emulator.frontends.pyasc.scalars import Scalar, cast, number, plain
from emulator.frontends.pyasc.tracing import note_mutation
from emulator.machine.dtypes import DType

_MISSING: Any = object()


class BaseField:
    default: Any

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Struct | None, owner: type) -> Any:
        return self if instance is None else self._shown(vars(instance)[self._name])

    def __set__(self, instance: Struct, value: Any) -> None:
        vars(instance)[self._name] = self._stored(value)
        note_mutation()

    def _shown(self, value: Any) -> Any:
        return value

    def _stored(self, value: Any) -> Any:
        return copy.deepcopy(value)


class Field(BaseField):
    def __init__(
        self, dtype: DType, default: Any = _MISSING, name: str | None = None, enum: Any = None
    ) -> None:
        self.dtype, self.default = dtype, default

    def _shown(self, value: Any) -> Any:
        return (
            Scalar(value, self.dtype) if KERNEL.get() and not isinstance(value, Scalar) else value
        )

    def _stored(self, value: Any) -> Any:
        return number(value, self.dtype) if KERNEL.get() else cast(plain(value), self.dtype)


class StructField(BaseField):
    def __init__(self, struct_cls: type[Struct], default: Any = None, name: Any = None) -> None:
        self.default = struct_cls() if default is None else default


class Struct:
    struct_fields: ClassVar[dict[str, BaseField]] = {}

    def __init_subclass__(cls, pack: int = 8) -> None:
        own = {name: item for name, item in vars(cls).items() if isinstance(item, BaseField)}
        cls.struct_fields = cls.struct_fields | own

    def __init__(self, **fields: Any) -> None:
        for name in fields.keys() - self.struct_fields.keys():
            raise RuntimeError(f"{type(self).__name__} has no field `{name}`")
        for name, field in self.struct_fields.items():
            value = fields.get(name, field.default)
            if value is _MISSING and not KERNEL.get():
                raise RuntimeError(f"{type(self).__name__} needs a value for `{name}`")
            setattr(self, name, 0 if value is _MISSING else value)

    def __deepcopy__(self, memo: Any) -> Struct:
        """Each core takes a copy, and the general way is slow on a tiling's fifty fields."""
        twin = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, Struct):
                vars(twin)[name] = copy.deepcopy(value)
        return twin


class Array:
    def __init__(self, dtype: DType, length_or_values: Any, fill_value: Any = None) -> None:
        values = length_or_values
        if isinstance(length := plain(values), int):
            values = [0 if fill_value is None else fill_value] * length
        self.dtype = dtype
        self.values = [number(value, dtype) for value in values]

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Scalar]:
        return iter(self.values)

    def __getitem__(self, index: Any) -> Scalar:
        return self.values[int(index)]

    def __setitem__(self, index: Any, value: Any) -> None:
        self.values[int(index)] = number(value, self.dtype)
        note_mutation()
