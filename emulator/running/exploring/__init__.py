"""Reruns each launch of a program under other schedules and initial states."""
