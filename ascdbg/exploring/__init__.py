"""What `ascdbg explore` makes of the runs: two recordings, and a report."""
