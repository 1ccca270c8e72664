"""pyasc's names. Each file has `EXPORTS`: for each module of `asc`, the names that it adds."""
