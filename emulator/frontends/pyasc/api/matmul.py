"""`asc.adv.Matmul`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from emulator.frontends.pyasc.calls import api, method, params, unsupported
from emulator.frontends.pyasc.jit import Options
from emulator.frontends.pyasc.namespaces import named
from emulator.frontends.pyasc.scalars import Scalar, plain
from emulator.frontends.pyasc.tensors import GlobalTensor
from emulator.frontends.pyasc.tilings import MatmulApiStaticTiling
from emulator.library.advanced import matmul, matmul_configs, matmul_types
from emulator.library.advanced.matmul_tiling import shapes_of
from emulator.library.advanced.matmul_types import MatmulType
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import INT32


def _no_effect(kernel: Kernel, self: Matmul, *args: Any, **kwargs: Any) -> None:
    """It serves callbacks, which pyasc cannot give, or waits for what has already been awaited."""


class Matmul:
    @method("Matmul")
    def __init__(
        self,
        kernel: Kernel,
        a: MatmulType,
        b: MatmulType,
        c: MatmulType,
        bias: MatmulType | None = None,
        matmul_config: Any = None,
        matmul_policy: int = 0,
    ) -> None:
        for name, kind in {"a": a, "b": b, "c": c}.items():
            if not isinstance(kind, MatmulType):
                raise TypeError(f"`{name}` must be a MatmulType, not {type(kind).__name__}")
        config = self._config = matmul_config or matmul_configs.MatmulConfig()
        if matmul_policy:
            raise Unsupported("a Matmul with a `matmul_policy`")
        self.a_dtype, self.b_dtype, self.c_dtype = a.dtype, b.dtype, c.dtype
        self._matmul = matmul.Matmul(kernel, (a, b, c), config)

    @method()
    def init(self, kernel: Kernel, tiling: Any) -> None:
        self._matmul.init(_shapes(tiling))

    @method()
    def set_tensor_a(
        self, kernel: Kernel, tensor: Any = None, transpose: bool = False, scalar: Any = 0
    ) -> None:
        self._matmul.set_input("A", scalar if tensor is None else tensor, bool(transpose))

    @method()
    def set_tensor_b(
        self, kernel: Kernel, tensor: Any = None, transpose: bool = False, scalar: Any = 0
    ) -> None:
        self._matmul.set_input("B", scalar if tensor is None else tensor, bool(transpose))

    @method()
    def set_bias(self, kernel: Kernel, tensor: Tensor) -> None:
        self._matmul.set_input("bias", tensor)

    @method()
    def disable_bias(self, kernel: Kernel) -> None:
        self._matmul.set_input("bias", None)

    @method()
    def set_org_shape(
        self,
        kernel: Kernel,
        org_m: int,
        org_n: int,
        org_ka: int,
        org_kb: int | None = None,
        org_kc: int | None = None,
    ) -> None:
        self._matmul.operands.set_org_shape(org_m, org_n, org_ka, org_kb or org_ka, org_kc or 0)

    @method()
    def set_single_shape(self, kernel: Kernel, single_m: int, single_n: int, single_k: int) -> None:
        self._matmul.set_tail(single_m, single_n, single_k)

    @method()
    def set_tail(
        self, kernel: Kernel, tail_m: int = -1, tail_n: int = -1, tail_k: int = -1
    ) -> None:
        self._matmul.set_tail(tail_m, tail_n, tail_k)

    @method()
    def set_quant_scalar(self, kernel: Kernel, quant_scalar: int) -> None:
        self._matmul.quantisation = quant_scalar % (1 << 64)

    @method()
    def set_quant_vector(self, kernel: Kernel, quant_vector: Tensor) -> None:
        if quant_vector.dtype.size != 8:
            raise BadArgument(f"the scales must be uint64, not {quant_vector.dtype}")
        self._matmul.quantisation = quant_vector.at()

    @method()
    def set_hf32(self, kernel: Kernel, enable_hf32: bool = False, trans_mode: int = 0) -> None:
        self._matmul.hf32 = trans_mode if enable_hf32 else None

    @method()
    def set_batch_num(self, kernel: Kernel, batch_a: int, batch_b: int) -> None:
        self._matmul.batches = batch_a, batch_b

    @method()
    def set_workspace(self, kernel: Kernel, addr: Tensor, size: int | None = None) -> None:
        self._matmul.workspace = addr.at()

    @method("iterate")
    def _iterate(self, kernel: Kernel, adds: bool, sync: bool, into: Tensor | None) -> bool:
        return self._matmul.iterate(adds=bool(adds), sync=bool(sync), into=into)

    def iterate(
        self, en_partial_sum: bool = False, sync: bool = True, local_c_matrix: Any = None
    ) -> Iterator[Scalar]:
        """`with matmul.iterate() as count:` is rewritten to a loop over this."""
        count = 0
        while self._iterate(en_partial_sum, sync, local_c_matrix):
            yield Scalar(count, INT32)
            count += 1

    @method()
    def get_tensor_c(self, kernel: Kernel, *args: Any, **kwargs: Any) -> GlobalTensor | None:
        if "tensor" in kwargs or (args and isinstance(args[0], Tensor)):
            self._fetch_into(*args, **kwargs)
            return None
        return self._fetch_into_workspace(*args, **kwargs)

    def _fetch_into(
        self,
        tensor: Tensor,
        en_atomic: int = 0,
        en_sequential_write: bool = False,
        sync: bool = True,
        optional_tensor: Tensor | None = None,
    ) -> None:
        tensors = (tensor,) if optional_tensor is None else (tensor, optional_tensor)
        self._matmul.get_tensor_c(tensors, en_atomic, sequential=bool(en_sequential_write))

    def _fetch_into_workspace(
        self, en_atomic: int = 0, en_sequential_write: bool = False, sync: bool = True
    ) -> GlobalTensor:
        block, tensor = self._matmul.next_in_workspace(en_atomic), GlobalTensor()
        tensor.point_at(*block.operand, block.dtype)
        return tensor

    @method()
    def async_get_tensor_c(self, kernel: Kernel, c: Tensor) -> None:
        self._fetch_into(c, en_sequential_write=True)

    @method()
    def iterate_all(
        self,
        kernel: Kernel,
        tensor: Tensor,
        en_atomic: int = 0,
        sync: bool = True,
        en_sequential_write: bool = False,
        wait_iterate_all: bool = False,
        fake_msg: bool = False,
    ) -> None:
        if fake_msg:
            self._matmul.link.carry_out([], sync, wait_iterate_all)
            return
        self._matmul.iterate_all(
            tensor, en_atomic, sequential=en_sequential_write, sync=sync, later=wait_iterate_all
        )

    @method()
    def iterate_batch(self, kernel: Kernel, tensor: Tensor, *args: Any, **kwargs: Any) -> None:
        # Only the types of the arguments tell the cube-only form from the other.
        if "batch_a" in kwargs or (args and not isinstance(args[0], bool)):
            self._batch(tensor, *args, **kwargs)
        else:
            names = "en_partial_sum en_atomic en_sequential_write matrix_stride_a matrix_stride_b"
            given = dict(zip([*names.split(), "matrix_stride_c"], args, strict=False))
            self._batch(tensor, None, None, **given, **kwargs)

    def _batch(
        self,
        tensor: Tensor,
        batch_a: int | None,
        batch_b: int | None,
        en_sequential_write: bool,
        matrix_stride_a: int = 0,
        matrix_stride_b: int = 0,
        matrix_stride_c: int = 0,
        en_partial_sum: bool = False,
        en_atomic: int = 0,
        sync: bool = True,
        wait_iterate_batch: bool = False,
    ) -> None:
        self._matmul.iterate_batch(
            tensor,
            None if batch_a is None or batch_b is None else (batch_a, batch_b),
            en_atomic or 0,
            sequential=en_sequential_write,
            sync=sync,
            later=wait_iterate_batch,
            strides=(matrix_stride_a, matrix_stride_b),
            adds=en_partial_sum,
        )

    @method()
    def end(self, kernel: Kernel) -> None:
        self._matmul.end()

    @method()
    def wait_iterate_all(self, kernel: Kernel) -> None:
        self._matmul.link.wait()

    @method()
    def wait_iterate_batch(self, kernel: Kernel) -> None:
        self._matmul.link.wait()

    wait_get_tensor_c = api(_no_effect, "wait_get_tensor_c")
    set_self_define_data = api(_no_effect, "set_self_define_data")
    set_user_def_info = api(_no_effect, "set_user_def_info")
    get_batch_tensor_c = unsupported("get_batch_tensor_c", "loop over `iterate_batch`")
    iterate_n_batch = unsupported("iterate_n_batch", "loop over `iterate_batch`")
    get_offset_c = unsupported("get_offset_c")
    set_sparse_index = unsupported("set_sparse_index")


def _shapes(tiling: Any) -> Any:
    return shapes_of({name: plain(value) for name, value in vars(tiling).items()})


def get_matmul_api_tiling(mm_cfg: Any, *types: Any, **named_types: Any) -> Any:
    return MatmulApiStaticTiling(**matmul_configs.static_tiling(mm_cfg))


def register_matmul(
    kernel: Kernel, pipe: Any, workspace: Tensor, matmul: Matmul, tiling: Any = None
) -> None:
    cube_only = bool(kernel.part(Options).values.get("matmul_cube_only"))
    matmul._matmul.link.register(cube_only=cube_only)
    if tiling is None and matmul._config.single_core_m:
        tiling = get_matmul_api_tiling(matmul._config)
    if tiling is not None:
        matmul._matmul.init(_shapes(tiling))


_RECORDS = "MatmulBatchParams MatmulConfig MatmulFuncParams MatmulQuantParams MatmulShapeParams"
_MAKERS = """get_basic_config get_ib_share_norm_config get_mdl_config get_mm_config
    get_normal_config get_special_basic_config get_special_mdl_config"""

EXPORTS = {
    "asc": {
        **named(matmul_types, "CubeFormat IterateOrder LayoutMode ScheduleType"),
        **named(matmul_configs, "BatchMode IterateMode MatmulConfigMode"),
    },
    "asc.adv": {
        **{name: params(kind) for name, kind in named(matmul_configs, _RECORDS).items()},
        **named(matmul_configs, _MAKERS),
        "get_matmul_api_tiling": get_matmul_api_tiling,
        "Matmul": Matmul,
        "MatmulType": MatmulType,
        "register_matmul": api(register_matmul),
    },
}
