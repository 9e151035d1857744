"""The arithmetic of mining: NumPy arrays and Numba, with items as integers and no Spark."""
