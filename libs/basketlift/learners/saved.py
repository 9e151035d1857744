"""Where the `MLmodel` file of a format-1 model tells MLflow to find its loader."""

from basketlift.models.serving import _load_pyfunc

__all__ = ["_load_pyfunc"]
