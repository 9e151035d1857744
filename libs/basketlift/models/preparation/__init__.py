"""The fitted steps that turn inputs into the matrix that a predictor reads."""
