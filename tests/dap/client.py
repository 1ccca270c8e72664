"""A small editor, which talks to a real `ascdbg dap` process."""

import base64
import json
import queue
import subprocess
import threading

from tests.support import COMMAND

PATIENCE = 120


class Editor:
    def __init__(self, command=(*COMMAND, "dap"), **options):
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options
        )
        self.seen, self._unread, self._incoming, self._sent = [], [], queue.Queue(), 0
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        """Strictly: a stray byte fails whoever waits."""
        try:
            while header := self.process.stdout.readline():
                name, _, length = header.partition(b": ")
                assert name == b"Content-Length" and self.process.stdout.readline() == b"\r\n"
                self._incoming.put(json.loads(self.process.stdout.read(int(length))))
        finally:
            self._incoming.put(None)

    def close(self):
        if not self.process.stdin.closed:
            self.process.stdin.close()
        return self.process.wait(PATIENCE)

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, command, **arguments):
        self._sent += 1
        message = {"seq": self._sent, "type": "request", "command": command}
        self.write(framed(json.dumps(message | {"arguments": arguments}).encode()))
        return self._sent

    def wait(self, **fields):
        """The first message with these fields that nobody has waited for."""
        while True:
            for message in self._unread:
                if fields.items() <= message.items():
                    self._unread.remove(message)
                    return message
            message = self._incoming.get(timeout=PATIENCE)
            assert message, f"the stream ended or broke before {fields}; {self.seen[-3:]}"
            assert message["seq"] == len(self.seen) + 1
            assert "internal error" not in json.dumps(message)
            self.seen.append(message)
            self._unread.append(message)

    def event(self, name):
        return self.wait(event=name).get("body")

    def ask(self, command, **arguments):
        response = self.wait(request_seq=self.send(command, **arguments))
        assert response["success"], response["message"]
        return response.get("body")

    def refusal(self, command, **arguments):
        response = self.wait(request_seq=self.send(command, **arguments))
        assert not response["success"]
        return response["message"]

    def launch(self, program, **arguments):
        self.ask("initialize", adapterID="ascdbg")
        self.event("initialized")
        self.ask("launch", program=str(program), **arguments)
        return self

    def move(self, command, **arguments):
        """Returns the stop. Later requests are about its thread and innermost frame."""
        if command != "configurationDone":
            arguments.setdefault("threadId", self.thread)
        self.ask(command, **arguments)
        return self.stopped()

    def stopped(self):
        stop = self.event("stopped")
        self.thread = stop["threadId"]
        self.frames = self.ask("stackTrace", threadId=self.thread)["stackFrames"]
        return stop

    @property
    def line(self):
        return self.frames[0]["line"]

    def break_at(self, path, *breakpoints):
        source = path if isinstance(path, dict) else {"path": str(path)}
        return self.ask("setBreakpoints", source=source, breakpoints=breakpoints)["breakpoints"]

    def break_on(self, *names):
        wanted = [{"name": name} for name in names]
        return self.ask("setFunctionBreakpoints", breakpoints=wanted)["breakpoints"]

    def evaluate(self, text, context="watch", frame=0):
        frame_id = self.frames[frame]["id"]
        return self.ask("evaluate", expression=text, context=context, frameId=frame_id)

    def type(self, line):
        return self.evaluate(line, "repl")["result"]

    def scopes(self, frame=0):
        scopes = self.ask("scopes", frameId=self.frames[frame]["id"])["scopes"]
        return {one["name"]: one for one in scopes}

    def children(self, parent, **arguments):
        reference = parent["variablesReference"]
        found = self.ask("variables", variablesReference=reference, **arguments)["variables"]
        return {one["name"]: one for one in found}

    def scope(self, name, frame=0):
        return self.children(self.scopes(frame)[name])

    def read(self, reference, count, offset=0):
        body = self.ask("readMemory", memoryReference=reference, count=count, offset=offset)
        return base64.b64decode(body.get("data", ""))

    def output(self, category):
        bodies = [one["body"] for one in self.seen if one.get("event") == "output"]
        return "".join(one["output"] for one in bodies if one["category"] == category)


def framed(content):
    return b"Content-Length: %d\r\n\r\n%s" % (len(content), content)


def line_of(path, text):
    lines = path.read_text("utf-8").splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)
