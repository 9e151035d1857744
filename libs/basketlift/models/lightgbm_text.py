"""Trees from the text in which LightGBM writes a model of numeric columns."""

import re
from dataclasses import replace

import numpy as np

from basketlift.models.forms.links import Link
from basketlift.models.forms.trees import Nodes, Trees
from basketlift.models.rows import Array

_LINKS: dict[str, Link] = {"binary": "logit", "multiclass": "softmax", "regression": "identity"}
# The bits of a split's `decision_type`.
_MISSING_GOES_LEFT, _SAW_MISSING = 2, 8


def read_trees(text: str) -> Trees:
    """All trees' splits come first among the nodes, and then all leaves."""
    fields: dict[str, list[str]] = {}
    for key, values in re.findall(r"\n(\w+)=(.*)", text.partition("end of trees")[0]):
        fields.setdefault(key, []).append(values)

    def numbers(key: str, kind: type = int) -> Array:
        return np.array(" ".join(fields[key]).split(), kind)

    leaves = numbers("num_leaves")
    splits = leaves - 1
    first_split, first_leaf = splits.cumsum() - splits, splits.sum() + leaves.cumsum() - leaves
    owners = np.repeat(np.arange(len(leaves)), splits)[:, None]
    children = np.column_stack([numbers("left_child"), numbers("right_child")])
    children = np.where(
        children < 0, first_leaf[owners] + ~children, first_split[owners] + children
    )
    columns, thresholds = numbers("split_feature"), numbers("threshold", float)
    decisions = numbers("decision_type")
    # A split that saw no missing value in training takes one for 0.
    missing_left = np.where(
        decisions & _SAW_MISSING, decisions & _MISSING_GOES_LEFT, thresholds >= 0
    )
    at_leaves = (0, leaves.sum())
    nodes = Nodes.of(
        np.pad(columns, at_leaves, constant_values=-1),
        np.pad(thresholds, at_leaves),
        np.pad(missing_left, at_leaves),
        np.pad(children, (at_leaves, (0, 0))),
        np.pad(numbers("leaf_value", float), (len(columns), 0))[:, None],
        roots=np.where(splits > 0, first_split, first_leaf),
    )
    outputs, width = numbers("num_tree_per_iteration").item(), numbers("max_feature_idx").item() + 1
    gains = numbers("split_gain", np.float32).clip(min=0)
    return Trees(
        replace(nodes, slots=np.arange(len(leaves), dtype=np.uint32) % outputs),
        _LINKS[fields["objective"][0].split()[0]],
        divisor=len(leaves) / outputs if "\naverage_output\n" in text else 1.0,
        gains=np.bincount(columns, gains, width),
    )
