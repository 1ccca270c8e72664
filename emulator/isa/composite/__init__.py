"""Coarse steps: one instruction for what the vendor's library does with many."""
