import numpy as np

agrees = np.array_equal(np.fromfile("y.bin", np.float32), np.arange(32) * 2 + 5)
print("PASSED!" if agrees else "FAILED!")
