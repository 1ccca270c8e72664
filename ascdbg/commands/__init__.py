"""The debugger's commands. One table serves the prompt, keys, completion, help and batch mode."""

import importlib
import pkgutil

from ascdbg.commands.table import COMMANDS, Command, Reply, execute

for _module in pkgutil.iter_modules(__path__, f"{__name__}."):
    importlib.import_module(_module.name)

__all__ = ["COMMANDS", "Command", "Reply", "execute"]
