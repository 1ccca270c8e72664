import numpy as np
import tensorflow as tf

np.arange(32).astype(tf.bfloat16.as_numpy_dtype).astype(np.float32).tofile("x.bin")
