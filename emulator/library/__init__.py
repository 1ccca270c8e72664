"""Ascend C's library, independent of language: it lowers calls to instructions."""
