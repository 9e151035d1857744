"""The kinds of feature group, one module each. `project.features.KINDS` registers them.

Checking a project file imports its kinds, so they import Spark only inside the methods that use it.
"""
