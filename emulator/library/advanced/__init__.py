"""The high-level API: Matmul, softmax, normalisation, quantisation and maths functions."""
