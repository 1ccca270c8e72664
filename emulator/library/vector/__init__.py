"""The vector API."""
