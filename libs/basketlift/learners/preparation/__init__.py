"""From the inputs of examples to a matrix. Every step is fitted on training rows alone."""
