"""The project file, as frozen models that are checked before Spark starts."""
