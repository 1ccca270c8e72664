"""Register calls that load or store at any address."""

from __future__ import annotations

from functools import partial

from emulator.isa.register.ports import WIDTH
from emulator.isa.register.unaligned import (
    Finish,
    LoadUnaligned,
    Prime,
    StoreMaskUnaligned,
    StoreSqueezed,
    StoreUnaligned,
)
from emulator.library.refusals import BadArgument
from emulator.library.register.declaring import Argument, Use, c_reg, reg

_T = "class T = DefaultType"
_POST = "PostLiteral post = PostLiteral::POST_MODE_UPDATE"
_UPDATES = {"updates": "bool post == PostLiteral::POST_MODE_UPDATE"}
_ONWARD = "offset.bytes += 256;"
"""The hardware moves the address register on, so that it names the end for the last call."""
_PAST_MASK = "dst += 32 / sizeof *dst / sizeof *dst;"


def _only_updating(updates: bool) -> None:
    if not updates:
        raise BadArgument("this call has only the mode POST_MODE_UPDATE")


def _prime(link: Argument, src: Argument) -> Use:
    return Use(Prime(), (src,), (link,))


def _load(
    dst: Argument,
    src: Argument,
    link: Argument | None = None,
    count: Argument | None = None,
    updates: bool = True,
) -> Use:
    _only_updating(updates)
    op = LoadUnaligned(dst.dtype.name, dst.count, link is not None, count is not None)
    return Use(op, (src, *filter(None, (count, link))), (dst, *filter(None, [link])))


def _store(
    dst: Argument,
    src: Argument,
    link: Argument | None = None,
    count: Argument | None = None,
    updates: bool = True,
) -> Use:
    _only_updating(updates)
    op = StoreUnaligned(src.dtype.name, src.count, link is not None, count is not None)
    return Use(op, (src, *filter(None, (count, link))), (dst, *filter(None, [link])))


def _store_squeezed(dst: Argument, src: Argument, link: Argument, updates: bool = True) -> Use:
    return Use(StoreSqueezed(src.dtype.name, updates), (src, link), (dst, link))


def _store_mask(dst: Argument, mask: Argument, link: Argument) -> Use:
    return Use(StoreMaskUnaligned(WIDTH // dst.dtype.size), (mask, link), (dst, link))


def _finish(address: str, dst: Argument, link: Argument) -> Use:
    return Use(Finish(address), (dst, link), (link,))


_exact, _at_ar, _unchecked = (partial(_finish, each) for each in ("exact", "ar", "unchecked"))
_pre = partial(reg, "LoadUnAlignPre", lower=_prime, also=["DataCopyUnAlignPre"])
_pre("<class T> void(UnalignReg& link, T* src)")
_pre("<class T> void(UnalignReg& link, T* src, AddrReg& offset)")

_loading = partial(reg, "LoadUnAlign", lower=_load, also=["DataCopyUnAlign"])
_loading(f"<{_T}, class U> void(U& dst, UnalignReg& link, T* src)")
_loading(f"<{_T}, class U> void(U& dst, UnalignReg& link, T*& src, AddrReg& offset, uint32_t step)")
_loading(
    f"<{_T}, {_POST}, class U> void(U& dst, UnalignReg& link, T*& src, uint32_t count)",
    constants=_UPDATES,
    after="src += int32_t(count);",
)
reg("Load", f"<{_T}, class U> void(U& dst, T* src)", _load)

_storing = partial(reg, "StoreUnAlign", also=["DataCopyUnAlign"])
_head = f"<{_T}, {_POST}, class U> void(T*& dst, U& src, UnalignReg& link"
_storing(f"{_head}, uint32_t count)", _store, constants=_UPDATES, after="dst += count;")
_storing(f"{_head}, AddrReg& offset)", _store, constants=_UPDATES, after=_ONWARD)
_storing(f"{_head.replace('*&', '*')})", _store_squeezed, constants=_UPDATES)
_storing("<class T> void(T*& dst, MaskReg& mask, UnalignReg& link)", _store_mask, after=_PAST_MASK)
reg("Store", f"<{_T}, class U> void(T* dst, U& src)", _store)
reg("Store", f"<{_T}, class U> void(T* dst, U& src, uint32_t count)", _store)

_post = partial(reg, "StoreUnAlignPost", also=["DataCopyUnAlignPost"])
_post(
    f"<class T, {_POST}> void(T*& dst, UnalignReg& link, int32_t stride)",
    _exact,
    at="dst + (post == PostLiteral::POST_MODE_UPDATE ? 0 : stride)",
    after="if (post == PostLiteral::POST_MODE_UPDATE) dst += stride;",
)
_post("<class T> void(T*& dst, UnalignReg& link, AddrReg& offset)", _unchecked)
_post("<class T> void(T* dst, UnalignReg& link)", _at_ar)

_LINK, _TYPES = "vector_align& link", "<class T, class U>"
for _offset in ("", ", addr_reg offset"):
    c_reg("asc_loadunalign_pre", f"<class T> void({_LINK}, T* src{_offset})", _prime)
c_reg("asc_load", f"{_TYPES} void(U& dst, T* src)", _load)
c_reg("asc_loadunalign", f"{_TYPES} void(U& dst, {_LINK}, T* src)", _load)
_c_loading = partial(c_reg, "asc_loadunalign_postupdate", lower=_load)
_c_loading(
    f"{_TYPES} void(U& dst, {_LINK}, T*& src, uint32_t count)", after="src += int32_t(count);"
)
_c_loading(f"{_TYPES} void(U& dst, {_LINK}, T* src, addr_reg& offset, uint32_t step)")

for _count in ("", ", uint32_t count"):
    c_reg("asc_store", f"{_TYPES} void(T* dst, U src{_count})", _store)
c_reg("asc_storeunalign", f"{_TYPES} void(T* dst, {_LINK}, U src, uint32_t count)", _store)
_c_storing = partial(c_reg, "asc_storeunalign_postupdate")
_c_storing(f"{_TYPES} void(T*& dst, {_LINK}, U src, uint32_t count)", _store, after="dst += count;")
_c_storing(f"{_TYPES} void(T* dst, {_LINK}, U src, addr_reg& offset)", _store, after=_ONWARD)
_c_storing(f"{_TYPES} void(T* dst, {_LINK}, ascdbg::Vector<U> src)", _store_squeezed)
_c_storing(f"<class T> void(T*& dst, {_LINK}, vector_bool mask)", _store_mask, after=_PAST_MASK)

_c_post = partial(c_reg, "asc_storeunalign_post")
_c_post("<class T> void(T* dst, vector_align link, int32_t stride)", _exact, at="dst + stride")
_c_post("<class T> void(T* dst, vector_align link, addr_reg offset)", _unchecked)
_c_post("<class T> void(T* dst, vector_align link)", _at_ar)
c_reg(
    "asc_storeunalign_post_postupdate",
    "<class T> void(T*& dst, vector_align link, int32_t stride)",
    _exact,
    after="dst += stride;",
)
