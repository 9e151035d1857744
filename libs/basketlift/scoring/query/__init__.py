"""The whole scorer as one query, and the check that it scores as the model does."""
