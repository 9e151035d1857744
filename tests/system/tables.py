"""A workspace as an outside reader sees it, in forms that can be compared."""

import json

from deltalake import DeltaTable


def in_order(rows):
    return sorted(rows, key=str)


def rounded(value):
    """Sums taken in another order differ in their last digits."""
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(rounded, value))
    return f"{value:.7g}" if isinstance(value, float) else value


def newest_rows(workspace, name):
    """The table's newest version, published or not, as delta-rs reads it."""
    return in_order(DeltaTable(str(workspace / name)).to_pyarrow_dataset().to_table().to_pylist())


def all_tables(workspace):
    names = (str(log.parent.relative_to(workspace)) for log in workspace.glob("*/*/_delta_log"))
    return {name: newest_rows(workspace, name) for name in names}


def manifest_entries(workspace, stage):
    files = sorted(workspace.glob(f"manifest/{stage}/*.json"))
    return [json.loads(file.read_text()) for file in files]


def split_sizes(features):
    """The examples and positives of each split, from the features stage's entry."""
    splits = features.facts["splits"].values()
    return [(split["examples"], split.get("positives") or 0) for split in splits]
