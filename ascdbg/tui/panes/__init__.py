"""One file for each kind of pane."""
