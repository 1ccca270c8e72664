"""Finds out from the files of a project what to build, and how to run it."""
