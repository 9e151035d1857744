"""Loads every table of the project into the mart, and passes over those that are up to date."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pyspark.sql import SparkSession

from basketlift.mart.audits import TableRecord
from basketlift.mart.building import Build
from basketlift.mart.derived import in_waves, tables_read
from basketlift.mart.identity import identify, refreshed
from basketlift.mart.results import MartResult
from basketlift.project.references import origin_of
from basketlift.stages.code import code_digest
from basketlift.stages.context import Context, Outcome
from basketlift.stages.freshness import extracts_of, table_inputs
from basketlift.words import counted
from basketlift.workspace.manifest import digest

_LIMITS = {"max_rejects", "max_loss", "allow_empty"}
_AT_A_TIME = 3


def run(context: Context) -> Outcome:
    # Spark starts here, since a session belongs to the thread that starts it.
    spark, tables = context.spark, context.project.tables
    needs = {
        name: sorted({*table.lookup, *tables_read(name, tables)}) for name, table in tables.items()
    }
    records: dict[str, TableRecord] = {}
    # A small table's time goes into planning and committing, which overlap well.
    with context.workspace.staging() as staging, ThreadPoolExecutor(_AT_A_TIME) as threads:
        for wave in in_waves(needs):
            built = threads.map(lambda t: _update(context, spark, t, needs[t], staging), wave)
            records |= dict(zip(wave, built, strict=True))
    records = {name: records[name] for name in tables}
    return Outcome(
        MartResult(tables=records, retired=_retired(context, set(tables))),
        summary=[_summary(name, record) for name, record in records.items()],
        warnings=[f"{n}: {text}" for n, r in records.items() for text in _warnings(context, n, r)],
    )


def _earlier_records(context: Context) -> dict[str, TableRecord]:
    before = context.workspace.manifest.result(MartResult)
    return before.retired | before.tables if before else {}


def _retired(context: Context, current: set[str]) -> dict[str, TableRecord]:
    """Tables that the file no longer names stay published: appended rows may exist nowhere else."""
    retired = {n: record for n, record in _earlier_records(context).items() if n not in current}
    for name in retired:
        _keep(context, name)
    return retired


def _keep(context: Context, name: str) -> None:
    context.workspace.keep(f"mart/{name}", f"rejects/{name}")


def _update(
    context: Context, spark: SparkSession, name: str, needs: list[str], staging: Path | None
) -> TableRecord:
    project, workspace = context.project, context.workspace
    table = project.tables[name]
    earlier = _earlier_records(context).get(name) if workspace.has(f"mart/{name}") else None
    before = earlier or TableRecord()
    stamps = [workspace.versions_written[f"mart/{other}"].stamp for other in needs]
    hides = any(project.tables[other].time for other in needs)
    upstream = digest((stamps, project.as_of if hides else None))
    files = None
    if (extracts := extracts_of(context, name)) is not None:
        files = identify(extracts, table.load, before.files, workspace.location, spark)
    own = table_inputs(context, name, files and [(f.name, f.identity.digest) for f in files])
    record = TableRecord(
        fingerprint=None
        if own is None
        else digest((code_digest("mart"), own, upstream, project.timezone)),
        settings=digest(
            (
                table.model_dump(exclude={"source", *_LIMITS}, exclude_defaults=True),
                project.timezone,
            )
        ),
        lookups=upstream,
        origin=origin_of(table),
        needs=needs,
    )
    if record.fingerprint and record.fingerprint == before.fingerprint:
        _keep(context, name)
        audits = refreshed(before.files, files or [])
        return before.model_copy(update={"files": audits, "origin": record.origin})
    context.step(f"loading {name}")
    return Build(
        spark, project, workspace, context.mart, name, before, record, files, staging
    ).run()


def _summary(name: str, record: TableRecord) -> str:
    others = [
        f"{record.total(fate):,} {fate}" for fate in ("filtered", "rejected") if record.total(fate)
    ]
    return f"{name}: {counted(record.rows, 'row')}" + (f" ({', '.join(others)})" if others else "")


def _warnings(context: Context, name: str, record: TableRecord) -> list[str]:
    found = list(record.notes)
    found += [
        f"{rows:,} rejected ({reason}); see rejects/{name}"
        for reason, rows in record.reasons.items()
    ]
    for other, on in context.project.tables[name].lookup.items():
        if rows := record.orphans.get(other):
            found.append(f"{_rows_have(rows)} no match in {other}")
        if rows := record.empty_keys.get(other):
            found.append(f"{_rows_have(rows)} an empty {' or '.join(on)}, so nothing from {other}")
    baskets = context.project.baskets
    if baskets and baskets.table == name and (rows := record.nulls.get(baskets.item)):
        found.append(f"{_rows_have(rows)} no {baskets.item}, and so no basket")
    return found


def _rows_have(rows: int) -> str:
    return counted(rows, "row has", "rows have")
