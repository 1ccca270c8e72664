"""The checks inside a register function. A run attaches them when it issues its first."""
