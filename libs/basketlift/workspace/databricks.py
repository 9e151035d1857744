"""MLflow on Databricks, where models live in Unity Catalog and experiments in folders."""

import os
import re

from basketlift.errors import ProjectError, ServiceFailure, redact


def is_databricks(uri: str) -> bool:
    return uri.partition("://")[0] == "databricks"


def registry_uri(uri: str, name: str) -> str:
    """Unity Catalog's, with the same profile. The older registry has no aliases for a champion."""
    if not re.fullmatch(r"[\w-]+\.[\w-]+\.[\w-]+", name):
        raise ProjectError(
            f"name: '{name}' is no name in Unity Catalog, where Databricks keeps models.",
            "Write it as CATALOG.SCHEMA.MODEL, without spaces.",
        )
    return uri.replace("databricks", "databricks-uc", 1)


def experiment_path(uri: str, name: str) -> str:
    """By default in the caller's own folder, since everyone can read /Shared."""
    if chosen := os.environ.get("MLFLOW_EXPERIMENT_NAME"):
        return chosen
    from databricks.sdk import WorkspaceClient

    try:
        caller = WorkspaceClient(profile=uri.partition("://")[2] or None).current_user.me()
    except (OSError, ValueError) as error:
        raise ServiceFailure(
            redact(f"Databricks did not say who we are: {str(error)[:300]}"),
            "Check the credentials, or give the experiment's path in MLFLOW_EXPERIMENT_NAME.",
        ) from None
    return f"/Users/{caller.user_name}/{name}"
