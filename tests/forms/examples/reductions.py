EXAMPLES = {r"\w*Reduce\w*|asc_\w+_reduce_\w+": {"T": "float32", "R": "float32"}}
