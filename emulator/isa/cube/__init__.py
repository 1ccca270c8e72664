"""The cube core's instructions: loads into fractals, the product, and the way out."""
