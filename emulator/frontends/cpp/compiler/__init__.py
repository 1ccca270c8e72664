"""Turns a program's source into an instrumented executable and a table of its symbols."""
