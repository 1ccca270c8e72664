"""Copies between memories: a file for each form, over the one step in moves.py."""
