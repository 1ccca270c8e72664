"""The protocol's messages as bytes: a Content-Length header, an empty line, then JSON."""

from __future__ import annotations

import json
import os
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, Literal

import msgspec

from ascdbg.text import safe

Body = dict[str, Any]

MAX_MESSAGE = 16 << 20
# It need not start its line: the content of a message with a broken header comes before it.
_LENGTH = re.compile(rb"content-length: *([0-9]{1,18})\s*$", re.I)
_OTHER_HEADER = re.compile(rb"(?!content-length)[\w-]+: .*\n", re.I)


class Request(msgspec.Struct):
    seq: int
    type: Literal["request"]
    command: str
    arguments: Body | None = None


_UNKNOWN = Request(0, "request", "")


class Wire:
    """One thread reads it. Any thread may send."""

    def __init__(self, source: IO[bytes], sink: int) -> None:
        self._source, self._sink = source, sink
        self._lock, self._sent = threading.Lock(), 0
        self._is_terminated = False

    def requests(self) -> Iterator[Request]:
        """Until the client closes the stream. It answers malformed messages itself."""
        for content in self._contents():
            try:
                message = json.loads(content.decode("utf-8-sig"))
            except (ValueError, RecursionError) as error:
                self.refuse(_UNKNOWN, f"this message is not JSON in UTF-8: {error}")
                continue
            try:
                yield msgspec.convert(message, Request)
            except msgspec.ValidationError as error:
                self.refuse(_what_is_known(message), f"this message is no request: {error}")

    def _contents(self) -> Iterator[bytes]:
        length, has_header, is_lost = None, False, False
        while line := self._source.readline(MAX_MESSAGE):
            if not line.strip() and length is not None:
                content = self._source.read(length)
                if len(content) == length:
                    yield content
                length, has_header, is_lost = None, False, False
                continue
            found = _LENGTH.search(line)
            length = int(found[1]) if found and int(found[1]) <= MAX_MESSAGE else length
            if found and length is None:
                fault = f"a message has at most {MAX_MESSAGE:,} bytes"
            elif _OTHER_HEADER.fullmatch(line) or (found and not found.start()):
                fault, has_header = "", True
            else:
                is_stray_line_end = not line.strip() and not has_header
                fault = "" if is_stray_line_end else "a message starts with `Content-Length: BYTES`"
            if fault and not is_lost:
                self.refuse(_UNKNOWN, fault)
                is_lost = True

    def respond(self, request: Request, body: Body | None = None) -> None:
        self._send(_response(request, True) | ({} if body is None else {"body": body}))

    def refuse(self, request: Request, reason: str, code: str = "") -> None:
        """`code` is one of the protocol's own, such as `notStopped`."""
        # As a variable, since clients fill in whatever a format has in braces.
        error = {"id": 1, "format": "{_reason}", "variables": {"_reason": safe(reason)}}
        if "{" not in reason:
            error = {"id": 1, "format": safe(reason)}
        error["showUser"] = request.command == "launch"
        self._send(
            _response(request, False) | {"message": code or safe(reason), "body": {"error": error}}
        )

    def notify(self, event: str, body: Body | None = None) -> None:
        self._send({"type": "event", "event": event} | ({} if body is None else {"body": body}))

    def notify_terminated(self) -> None:
        """Only once: some editors answer it with a `terminate` request."""
        if not self._is_terminated:
            self._is_terminated = True
            self.notify("terminated")

    def show(self, text: str, category: str = "console", place: Body | None = None) -> None:
        """In the debug console."""
        output = safe(text.replace("\r\n", "\n"))
        self.notify("output", {"category": category, "output": output} | (place or {}))

    def _send(self, message: Body) -> None:
        # If the client has gone, the reader finds out too, and ends the session.
        with self._lock, suppress(ConnectionError):
            self._sent += 1
            content = json.dumps({"seq": self._sent} | message).encode()
            rest = memoryview(b"Content-Length: %d\r\n\r\n%s" % (len(content), content))
            while rest:
                rest = rest[os.write(self._sink, rest) :]


def _response(request: Request, success: bool) -> Body:
    known = {"request_seq": request.seq, "command": request.command}
    return {"type": "response", "success": success} | known


def _what_is_known(message: object) -> Request:
    fields = message if isinstance(message, dict) else {}
    seq, command = fields.get("seq"), fields.get("command")
    return Request(
        seq if type(seq) is int else 0, "request", command if type(command) is str else ""
    )
