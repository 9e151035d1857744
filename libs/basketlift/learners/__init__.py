"""Fitting, without a JVM. Learners fit, and hand back the stored forms of `models`."""
