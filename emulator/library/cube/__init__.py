"""The cube core's basic calls."""
