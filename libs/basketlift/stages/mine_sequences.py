"""The part of the mine stage that finds what follows what."""

from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.baskets.sequences.events import events_of, ordered_by
from basketlift.baskets.sequences.findings import strongest
from basketlift.baskets.sequences.mining import Found, mine
from basketlift.baskets.sequences.results import SequencesResult
from basketlift.errors import DataRefused
from basketlift.project.sequences import Sequences
from basketlift.stages.context import Context
from basketlift.words import counted, figure

RULES_IN_REPORT = 10


class Sequenced(NamedTuple):
    found: Found
    result: SequencesResult
    summary: list[str]
    warnings: list[str]


def mine_sequences(context: Context, settings: Sequences) -> Sequenced:
    rows = context.mart(settings.table)
    column, order = ordered_by(context.project, rows)
    context.step("mining sequences")
    events = events_of(rows, settings.entity, column, settings.item)
    found = mine(events, settings, order)
    if not found.items.entities:
        raise DataRefused(
            f"No row of {settings.table} has an entity, an item and a {column}.",
            "Check `sequences.entity`, `sequences.item`, the table's `where`, and `as_of`.",
        )
    result = SequencesResult(
        entity=", ".join(settings.entity),
        item=settings.item,
        gaps={name: str(gap) for name, gap in settings.gaps.items()},
        entities=found.items.entities,
        sequences=len(found.tree.nodes),
        rules=len(found.rules),
        sound=found.rules.is_sound.sum(),
        min_count=found.floor,
        is_top=found.floor > found.items.floor,
        findings=strongest(found, RULES_IN_REPORT),
    )
    context.step(f"writing {counted(result.sequences, 'sequence')} and their rules")
    context.workspace.write_all(
        {
            "results/sequences": found.sequence_table(context.spark),
            "results/sequence_rules": found.rule_table(context.spark),
        }
    )
    strays, needed = _strays(events), " or ".join([*settings.entity, column])
    unmined = f"{counted(strays, 'row has', 'rows have')} no {needed}, and so no sequence"
    return Sequenced(found, result, _summary(result), [unmined] if strays else [])


def _strays(events: DataFrame) -> int:
    return events.where(F.array_contains(F.array(*map(F.isnull, events.columns)), True)).count()


def _summary(result: SequencesResult) -> list[str]:
    lines = [
        f"{counted(result.entities, 'entity')}, {counted(result.sequences, 'sequence')} and "
        f"{counted(result.rules, 'sequence rule')}, of which {counted(result.sound, 'is', 'are')} "
        "significant and not redundant"
    ]
    if result.is_top:
        lines.append(
            f"kept the commonest sequences: those of {counted(result.min_count, 'entity')} or more"
        )
    if result.is_of_staples:
        lines.append("telling ones are usually rarer: try a lower `min_count` with `max_length: 2`")
    for rule in result.findings[:1]:
        days = figure(rule.median_days, 3)
        delay = f", a median {days} {'day' if days == '1' else 'days'} later"
        delay = "" if rule.median_days is None else delay
        lines.append(
            f"after {rule.beginning} comes {rule.consequent}{delay}: for {rule.followed:.0%}, "
            f"against {rule.expected:.1%} of the equally busy"
        )
    return lines
