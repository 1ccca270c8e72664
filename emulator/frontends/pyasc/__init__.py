"""Runs pyasc programs: `import asc` gives the names in `api/`."""
