"""Launches the kernels of a C++ file from Python: `ascdbg.load`."""
