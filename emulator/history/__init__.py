"""A run's past: writing it down, and going to any point in it without running user code."""
