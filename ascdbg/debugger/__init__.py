"""A debugging session, with no user interface: where we are, and how to move."""
