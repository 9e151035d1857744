"""Models that need no JVM: preparation, the families, and the saved form."""
