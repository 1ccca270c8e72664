import sys

import numpy as np

output, golden = (np.fromfile(name, np.float32) for name in sys.argv[1:])
wrong = np.count_nonzero(output != golden)
print(f"{wrong} of {golden.size} results are wrong")
sys.exit(1 if wrong else 0)
