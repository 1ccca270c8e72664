"""An emulator for Ascend C kernels."""

__version__ = "0.1.0"
