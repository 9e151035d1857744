"""Loads every table of the project into the mart, and passes over those that are up to date."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from basketlift.errors import redact
from basketlift.mart.extracts import Extract, delta_commits, find_extracts
from basketlift.project.references import identity_of
from basketlift.project.tables import Table
from basketlift.stages.contract import Context, Outcome
from basketlift.workspace.manifest import digest, fingerprint

if TYPE_CHECKING:
    from basketlift.mart.audits import TableRecord

_LIMITS = {"max_rejects", "max_loss", "allow_empty"}
_AT_A_TIME = 3


def inputs(context: Context) -> object:
    tables = {name: _table_inputs(context, name) for name in context.project.tables}
    return None if None in tables.values() else tables


def run(context: Context) -> Outcome:
    from basketlift.mart.derived import in_waves, tables_read

    tables = context.project.tables
    needs = {
        name: sorted({*table.lookup, *tables_read(context.spark, name, tables)})
        for name, table in tables.items()
    }
    records: dict[str, TableRecord] = {}
    # A small table's time goes into planning and committing, which overlap well.
    with ThreadPoolExecutor(_AT_A_TIME) as threads:
        for wave in in_waves(needs):
            built = threads.map(lambda name: _update(context, name, needs[name]), wave)
            records |= dict(zip(wave, built, strict=True))
    records = {name: records[name] for name in tables}
    facts = {name: record.model_dump(mode="json") for name, record in records.items()}
    return Outcome(
        summary=[_summary(name, record) for name, record in records.items()],
        warnings=[f"{n}: {text}" for n, r in records.items() for text in _warnings(context, n, r)],
        facts={"tables": facts, "retired": _retired(context, set(tables))},
    )


def extracts_of(context: Context, name: str) -> list[Extract] | None:
    table = context.project.tables[name]
    if not table.source or table.is_jdbc or delta_commits(table, context.storage):
        return None
    return find_extracts(name, table, context.storage)


def _table_inputs(context: Context, name: str) -> object:
    """None for a database, which does not say whether it has changed."""
    project = context.project
    table = project.tables[name]
    if table.is_jdbc or table.catalog:
        return None
    state = delta_commits(table, context.storage)[-1:] or extracts_of(context, name)
    cutoff = getattr(project.target, "cutoff", None) if table.lookup else None
    return table, state, identity_of(project, name), cutoff


def _earlier_records(context: Context) -> dict[str, dict[str, object]]:
    entry = context.workspace.manifest.latest.get("mart")
    return {**entry.facts["retired"], **entry.facts["tables"]} if entry else {}


def _retired(context: Context, current: set[str]) -> dict[str, dict[str, object]]:
    """Tables that the file no longer names stay published: appended rows may exist nowhere else."""
    retired = {n: record for n, record in _earlier_records(context).items() if n not in current}
    for name in retired:
        _keep(context, name)
    return retired


def _keep(context: Context, name: str) -> None:
    workspace = context.workspace
    for table in (f"mart/{name}", f"rejects/{name}"):
        if workspace.has(table):
            workspace.keep(table)


def _update(context: Context, name: str, needs: list[str]) -> TableRecord:
    from basketlift.mart.audits import TableRecord
    from basketlift.mart.building import Build

    project, workspace = context.project, context.workspace
    table = project.tables[name]
    earlier = _earlier_records(context).get(name) if workspace.has(f"mart/{name}") else None
    before = TableRecord.model_validate(earlier or {})
    stamps = [workspace.versions_written[f"mart/{other}"].stamp for other in needs]
    hides = any(project.tables[other].time for other in needs)
    upstream = digest((stamps, project.as_of if hides else None))
    own = _table_inputs(context, name)
    record = TableRecord(
        fingerprint=None if own is None else fingerprint((own, upstream, project.timezone)),
        settings=digest(
            (
                table.model_dump(exclude={"source", *_LIMITS}, exclude_defaults=True),
                project.timezone,
            )
        ),
        lookups=upstream,
        origin=_origin(table),
        needs=needs,
    )
    if record.fingerprint and record.fingerprint == before.fingerprint:
        _keep(context, name)
        return before
    context.step(f"loading {name}")
    extracts = extracts_of(context, name)
    return Build(
        context.spark, project, workspace, context.mart, name, before, record, extracts
    ).run()


def _origin(table: Table) -> str:
    """The source in a few words that hold no secret and no folder of this machine."""
    if table.is_jdbc:
        return f"{table.source[0].split(':')[1]} {table.jdbc.table or 'query'}"
    files = ", ".join(redact(source).rpartition("/")[2] for source in table.source)
    return files or table.catalog or "SQL"


def _summary(name: str, record: TableRecord) -> str:
    others = [
        f"{record.total(fate):,} {fate}" for fate in ("filtered", "rejected") if record.total(fate)
    ]
    return f"{name}: {record.rows:,} rows" + (f" ({', '.join(others)})" if others else "")


def _warnings(context: Context, name: str, record: TableRecord) -> list[str]:
    found = list(record.notes)
    found += [
        f"{rows:,} rejected ({reason}); see rejects/{name}"
        for reason, rows in record.reasons.items()
    ]
    found += [
        f"{rows:,} rows have no match in {other}" for other, rows in record.orphans.items() if rows
    ]
    baskets = context.project.baskets
    if baskets and baskets.table == name and (rows := record.nulls.get(baskets.item)):
        found.append(f"{rows:,} rows have no {baskets.item}, and are in no basket")
    return found
