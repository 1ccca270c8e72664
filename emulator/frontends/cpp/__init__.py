"""Runs Ascend C programs written in C++."""
