"""The `ascdbg` command. This file imports next to nothing, so that Ctrl+C is handled at once."""

import os
import sys


def main() -> None:
    try:
        from ascdbg.cli import signals

        signals.handle()
        from ascdbg.cli.group import run_as_process

        run_as_process()
    except KeyboardInterrupt:
        try:
            print("ascdbg: interrupted", file=sys.stderr, flush=True)
        finally:
            os._exit(130)
