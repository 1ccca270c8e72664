"""Loading programs, and spelling the library in their languages."""
