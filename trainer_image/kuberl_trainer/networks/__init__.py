"""Networks as functions of their weights, written once for NumPy and TensorFlow."""
