"""Puts a run together: a machine, its checks, a recorder and a front end."""
