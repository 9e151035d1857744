"""Where results live: Delta tables, the manifest and MLflow."""

import os

# MLflow reads some of these as it is imported.
_QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    # A pooled connection would go on using a database that has been deleted or restored.
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",
}
for _name, _value in _QUIET.items():
    os.environ.setdefault(_name, _value)
