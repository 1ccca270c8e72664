"""Launches in the processes that a Python program forks or spawns."""
