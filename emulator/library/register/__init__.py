"""The calls of register functions. Only a program that uses them imports `calls`."""
