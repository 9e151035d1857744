"""The leak guard: which columns may not reach a model, and the evidence for that."""
