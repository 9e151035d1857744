"""What to offer each recipient next. Only `sampling` and `recommending` touch Spark."""
