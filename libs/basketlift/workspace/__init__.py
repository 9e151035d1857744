"""Where results live: the Spark session, Delta tables, the manifest and MLflow."""
