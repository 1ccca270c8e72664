EXAMPLES = {r"\w*Reduce(?!Xor)\w*|asc_\w+_reduce_\w+": {"T": "float32", "R": "float32"}}
