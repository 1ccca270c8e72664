"""What the classes in the C++ headers call: TPipe, queues, buffers, allocators and arrays."""

from __future__ import annotations

from typing import Any

from emulator.library import given_sizes, handles
from emulator.library.allocators import local_mem_allocator
from emulator.library.enums import EVENT_PIPES, HardEvent, Hardware, TPosition
from emulator.library.forms.declaring import Lowering, form, internal
from emulator.library.forms.parameters import (
    BOOL,
    I8,
    I32,
    U8,
    U32,
    U64,
    Parameter,
    choice,
    dtype_of,
    handle,
    local,
    pointer,
    text,
)
from emulator.library.group_barrier import GroupBarrier
from emulator.library.refusals import Unsupported
from emulator.library.tpipe import Pool, Scratch, TPipe
from emulator.machine.profiles import Space

_HANDLE = "ascdbg::Handle"
_TENSOR = {"templates": (dtype_of(),), "returns": "AscendC::LocalTensor<T>"}
_POSITION = choice("position", TPosition, "AscendC::TPosition")
_OWN_TENSOR = _TENSOR | {"effect": "own_tensor"}
_ORDERS = {"effect": "synchronise"}
_ENDS = _POSITION.named("source"), _POSITION.named("destination")
_EVENT = choice("event", HardEvent, "AscendC::HardEvent")
_QUEUE, _SCRATCH, _POOL, _ARENA = map(handle, ("queue", "scratch", "pool", "arena"))
_ADDRESS, _LENGTH, _SIZE, _COUNT = U32.each("address length size count")


def _call(name: str, spelling: str, lower: Lowering, *parameters: Parameter, **more: Any) -> None:
    internal(name, form(lower, *parameters, direct=True, **more), spelling=spelling or name)


def _lacking(kernel: object, what: str) -> None:
    raise Unsupported(what)


_call("Lacks", "", _lacking, text("what"))
_ARRAY = form(handles.declare_array, U64("space"), U64("length"), text("name"), returns="void*")
internal("DeclareArray", _ARRAY, spelling="array", raw=True, effect="new_tensor")
_call("TensorAt", "LocalTensor", handles.tensor_at, _POSITION, _ADDRESS, _SIZE, **_TENSOR)
_call("SetUserTag", "", handles.set_tag, local("tensor"), I32("tag"))
_call("GetUserTag", "", handles.get_tag, local("tensor"), returns=I32)
_call("AllowElements", "SetBufferLen", given_sizes.allow, local("tensor"), U32("elements"))
_call("PopStackBuffer", "", handles.stack_buffer, **_TENSOR)

_call(
    "NewAllocator",
    "LocalMemAllocator",
    lambda kernel, space: local_mem_allocator(kernel, Space(space)),
    choice("space", Hardware, "AscendC::Hardware"),
    returns=_HANDLE,
)
_call("Alloc", "", handles.take_from, _ARENA, _POSITION, _SIZE, **_TENSOR, effect="new_tensor")
_call("GetCurAddr", "", lambda kernel, arena: arena.next, _ARENA, returns=U32)

_call("NewQueue", "InitBuffer", handles.new_queue, *_ENDS, I32("depth"), returns=_HANDLE)
_call("AllocTensor", "", handles.allocate, _QUEUE, **_OWN_TENSOR)
_call("EnQue", "", handles.enqueue, _QUEUE, local("tensor"), *_ENDS, **_ORDERS)
_call("DeQue", "", handles.dequeue, _QUEUE, *_ENDS, **_OWN_TENSOR)
_call("DeQueInPlace", "DeQue", handles.dequeue_in_place, _QUEUE, local("tensor"))
_call("FreeTensor", "", handles.free, _QUEUE, local("tensor"), **_ORDERS)
_call("GetTensorCountInQue", "", lambda _, queue: queue and len(queue.fifo), _QUEUE, returns=I32)
_call("HasIdleBuffer", "", lambda _, queue: queue and queue.has_idle_buffer(), _QUEUE, returns=BOOL)
_call("FreeAllEvent", "", lambda _, queue: queue and queue.free_all_events(), _QUEUE)
_PLACE = _ADDRESS, _LENGTH
_call("PlaceInQueue", "InitBufHandle", handles.place, _QUEUE, U32("index"), _COUNT, *_PLACE)

_call("NewScratch", "InitBuffer", Scratch, _POSITION, returns=_HANDLE)
_call("Get", "", handles.get, _SCRATCH, **_OWN_TENSOR)
_call("GetWithOffset", "", handles.get, _SCRATCH, _SIZE, U32("offset"), **_OWN_TENSOR)
_call("PlaceScratch", "InitBufHandle", handles.place_scratch, _SCRATCH, *_PLACE)

_call("NewPool", "InitBufPool", Pool, _POSITION, returns=_HANDLE)
_NESTED = handle("parent"), _POOL, _LENGTH, handle("shared")
_call("InitPool", "InitBufPool", handles.init_pool, *_NESTED, returns=U32)
_call("InitQueue", "InitBuffer", handles.init_queue, _POOL, _QUEUE, _COUNT, _LENGTH, BOOL("shared"))
_call("InitScratch", "InitBuffer", handles.init_scratch, _POOL, _SCRATCH, _LENGTH)
_call("Reset", "", lambda kernel, pool: (pool or kernel.part(TPipe)).reset(), _POOL)

_call("ClosePool", "~TBufPool", lambda _, pool: pool.await_free_events(), _POOL)
_call("InitPipe", "TPipe", lambda kernel: kernel.part(TPipe).init())
_call("Destroy", "", lambda kernel: kernel.part(TPipe).destroy())
_call(
    "AllocEventID",
    "",
    lambda kernel, event: kernel.part(TPipe).events.take(EVENT_PIPES[event]),
    _EVENT,
    returns=I8,
    **_ORDERS,
)
_call(
    "FetchEventID",
    "",
    lambda kernel, event: kernel.part(TPipe).events.lowest_free(EVENT_PIPES[event]),
    _EVENT,
    returns=I8,
    **_ORDERS,
)
_call(
    "ReleaseEventID",
    "",
    lambda kernel, event, id: kernel.part(TPipe).events.release(EVENT_PIPES[event], id),
    _EVENT,
    I8("id"),
    **_ORDERS,
)

_GROUPS = pointer("workspace", U8), U32("arriving"), U32("waiting")
_MEMBER = handle("barrier"), U32("index")
_call("NewGroupBarrier", "GroupBarrier", GroupBarrier, *_GROUPS, returns=_HANDLE)
_call(
    "Arrive",
    "",
    lambda _, barrier, index: barrier and barrier.arrive(index),
    *_MEMBER,
    effect="signal",
)
_call("Wait", "", lambda _, barrier, index: barrier and barrier.wait(index), *_MEMBER)
