"""The debugger's user interface: the command line, commands, reports and the TUI."""
