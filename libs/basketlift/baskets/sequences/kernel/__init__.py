"""The search for sequences, on arrays and without Spark."""
