"""The feature groups as a part of a project file."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq

from basketlift.project.features import KINDS, GroupSettings
from basketlift.project.target import Cutoffs

_OPENING = "The groups of the latest run. To keep or edit them, paste this into the project file."


def feature_file(
    groups: Mapping[str, GroupSettings], cutoffs: Cutoffs | None, notes: Sequence[str]
) -> str:
    """`cutoffs` are those that were chosen, if the target names none."""
    comments = [_OPENING]
    if cutoffs:
        comments.append(f"The target had `cutoffs: {cutoffs}`.")
    comments += [f"Note: {note}." for note in notes]
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.dump({"features": {name: _written(group) for name, group in groups.items()}}, text)
    return "".join(f"# {' '.join(line.split())}\n" for line in comments) + text.getvalue()


def _written(group: GroupSettings) -> dict[str, Any]:
    """Without defaults, and with the key that names the kind first."""
    settings = group.model_dump(mode="json", exclude_defaults=True)
    kind = [key for key in KINDS if key in settings][-1]
    return {key: _on_one_line(settings[key]) for key in dict.fromkeys([kind, *settings])}


def _on_one_line(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    items = CommentedSeq(value)
    items.fa.set_flow_style()
    return items
