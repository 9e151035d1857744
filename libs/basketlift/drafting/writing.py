"""The draft as the text of a commented project file."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

from basketlift.drafting import names
from basketlift.drafting.columns import Column
from basketlift.drafting.history import as_date, period
from basketlift.drafting.keys import nearly_key
from basketlift.drafting.lags import undated_for_their_lag
from basketlift.drafting.layout import DraftTable, Layout
from basketlift.drafting.names import Kind
from basketlift.drafting.outcomes import named_outcomes, placed_outcome
from basketlift.drafting.questions import Offer, event_questions
from basketlift.drafting.quoting import Setting, comment, source_path, yaml_value
from basketlift.drafting.roles import Baskets, find_baskets, find_entity
from basketlift.drafting.sketches import Sketch, sketch_folder
from basketlift.drafting.undated import dated_by_parts, dated_by_year
from basketlift.errors import DataRefused
from basketlift.project.fields import snake_case
from basketlift.project.quoting import sql_name

_WIDTH, _MOST_COLUMN_LINES = 92, 8
_MOST_QUESTIONS = 3
_TO_SETTLE = "To settle"


def draft_project(folder: Path, beside: Path) -> str:
    """The text of a project file that will be kept in the folder `beside`."""
    sketches = list(map(dated_by_parts, sketch_folder(folder)))
    if not any(sketch.rows or sketch.problem for sketch in sketches):
        raise DataRefused(
            f"{folder} holds no extracts with rows.",
            "They end in .csv, .txt, .parquet, .xlsx or .jsonl.",
        )
    layout, entity = _layout_and_entity(sketches)
    baskets = find_baskets(layout, entity)
    if entity:
        late = undated_for_their_lag(layout, entity.name)
        layout.tables |= {table.name: table for table in late}
    lines = [
        "# Drafted from the files' names and values. Check each guess.",
        f"name: {yaml_value(_project_name(folder))}",
        "",
        "tables:",
        *(f"  {line}" for table in layout.tables.values() for line in _table(table, beside)),
        *(_baskets(baskets) if baskets else ()),
        *_questions(_offer(layout, entity, baskets)),
    ]
    return "\n".join(lines) + "\n"


def _project_name(folder: Path) -> str:
    """It heads every report, so a folder such as `data` gives way to the one that holds it."""
    own, outer = (snake_case(each.name) for each in (folder, folder.parent))
    return (outer if names.ANY_FOLDER.fullmatch(own) else own) or own or "project"


def _layout_and_entity(sketches: list[Sketch]) -> tuple[Layout, Column | None]:
    """Years date rows only where no day does. Beside days, they would be seen months too early."""
    layout = Layout(sketches)
    has_days = any(table.time for table in layout.tables.values())
    yearly = sketches if has_days else [dated_by_year(sketch) for sketch in sketches]
    if any(sketch.year for sketch in yearly):
        by_year = Layout(yearly)
        entity = find_entity(by_year)
        is_named = entity and by_year.kind_of(entity) in (Kind.PERSON, Kind.ACCOUNT)
        if entity and is_named and event_questions(by_year, entity, None).questions:
            return by_year, entity
    return layout, find_entity(layout)


def next_step(draft: str) -> str:
    """What the draft still needs from its reader."""
    if f"\n    # {_TO_SETTLE}" in draft:
        return f"Settle what it marks with `{_TO_SETTLE}`"
    has_questions = "\n# target: " in draft
    return "Check its guesses" + " and choose one of its questions" * has_questions


def _table(table: DraftTable, beside: Path) -> Iterator[str]:
    sketch, source = table.sketch, table.sketch.source
    if not sketch.rows and not sketch.problem:
        yield comment(f"{source.files[0].name} has no rows, and is left out.")
        return
    paths = tuple(source_path(path, beside, is_glob=source.is_glob) for path in source.paths)
    reading: dict[str, Setting | None] = {
        "source": paths[0] if len(paths) == 1 else paths,
        "sheet": source.sheet,
        "format": "baskets" if sketch.is_baskets else None,
        "columns": _declared_columns(table),
    }
    if sketch.made_date:
        (column, sql), extract = sketch.made_date, f"{table.name}_extract"
        yield f"{yaml_value(extract)}:"
        yield from _settings(reading)
        reading = {"sql": f"SELECT *, {sql} AS {column} FROM {sql_name(extract)}"}
    joining: dict[str, Setting | None] = {
        "key": table.key,
        "time": table.time.name if table.time else None,
        "lookup": {link.parent.name: _one_or_more(link.on) for link in table.links},
    }
    yield f"{yaml_value(table.name)}:"
    yield from (f"  {comment(note)}" for note in _notes(table))
    yield from _settings(reading | joining)
    if table.returns:
        condition = yaml_value(f"{sql_name(table.returns)} > 0")
        yield f"  where: {condition}  # Negative quantities look like returns."


def _settings(settings: dict[str, Setting | None]) -> Iterator[str]:
    return (f"  {name}: {yaml_value(value)}" for name, value in settings.items() if value)


def _declared_columns(table: DraftTable) -> dict[str, Setting]:
    declared: dict[str, Setting] = dict.fromkeys(_left_as_text(table), "string")
    if table.sketch.year:
        declared[table.sketch.year] = {"type": "date", "format": "yyyy"}
    return declared


def _left_as_text(table: DraftTable) -> list[str]:
    """Unclear dates that the table can do without, since another says when its rows happened."""
    time = table.time.name if table.time else table.lag and table.lag.time
    if not time or names.ASIDE.search(time) or names.JOINED.search(time):
        return []
    return [name for name, unclear in table.sketch.unclear.items() if unclear.is_date]


def _notes(table: DraftTable) -> Iterator[str]:
    sketch = table.sketch
    if sketch.problem:
        yield from (f"{_TO_SETTLE}: {line}" for line in sketch.problem.splitlines())
        return
    for name, unclear in sketch.unclear.items():
        if name in _left_as_text(table):
            yield f"{unclear.refusal.cause} It is kept as text."
        else:
            yield f"{_TO_SETTLE}: {unclear.refusal}"
    yield _summary(table)
    if lag := table.lag:
        yield "A run would take it for a late extract, so it has no `time`, and gives no features."
        yield f"If it is complete, add `time: {lag.time}`, and `max_lag: {lag.days}d` at the top."
    elif sketch.year:
        yield f"Only {sketch.year} dates it, so a row counts from 1 January."
    listed = f"Columns: {', '.join(sketch.columns)}"
    yield from textwrap.wrap(listed, _WIDTH, subsequent_indent="  ", max_lines=_MOST_COLUMN_LINES)
    if "c1" in sketch.columns:
        yield "The file has no header. To name its columns, add `header: [a, b, ...]`."
    if not table.key and (spoilt := nearly_key(sketch)):
        sharing = spoilt.counts[spoilt.counts > 1].sum()
        yield f"{spoilt.name} is no key: {sharing:,} rows share theirs. Mend them to look it up."
    for link in table.links:
        if not link.is_named:
            yield (
                f"Only values link {link.on[0]} to {link.parent.name}.{link.key[0]}: "
                f"{link.found:.0%} of them are there."
            )


def _summary(table: DraftTable) -> str:
    rows = f"{table.sketch.rows:,} row{'s' * (table.sketch.rows > 1)}"
    rows = rows if table.sketch.is_whole else f"{rows} were read"
    if table.is_versioned:
        return f"A dimension with a row for each version: {rows}."
    if table.lag:
        return f"Facts: {rows}, with a long silence after {table.lag.newest}."
    if table.time is None:
        return f"A dimension: {rows}." if table.is_looked_up else f"Undated: {rows}."
    days = period(table.time)
    dates = f", {as_date(days[0])} to {as_date(days[1])}" if days else ""
    origin = "" if table.owns(table.time) else f", dated by {table.time.table}"
    return f"Facts{origin}: {rows}{dates}."


def _baskets(baskets: Baskets) -> Iterator[str]:
    basket = _one_or_more(tuple(column.name for column in baskets.basket))
    yield from ("", "baskets:")
    yield f"  table: {yaml_value(baskets.table.name)}"
    yield f"  basket: {yaml_value(basket)}"
    yield f"  item: {yaml_value(baskets.item.name)}"
    yield "  top: 1000  # The commonest itemsets. Raise it for more, and rarer, rules."
    yield from ("  min_count: 3", "  min_confidence: 0.1", "  max_length: 3")


def _offer(layout: Layout, entity: Column | None, baskets: Baskets | None) -> Offer:
    offer = event_questions(layout, entity, baskets) if entity else Offer([], [])
    tables = sorted(layout.tables.values(), key=lambda table: -table.sketch.rows)
    if entity and offer.questions:
        # An entity's events are no examples of their own: a random test would share its entities.
        link = layout.link_of(entity)
        of_entities = [
            t for t in tables if t.key == (entity.name,) or (link and link.parent is t.sketch)
        ]
        recorded = [q for table in of_entities for q in named_outcomes(table, surely=True)]
        return Offer(recorded[:1] + offer.questions, offer.notes)
    for table in tables:
        if recorded := named_outcomes(table, surely=bool(baskets)):
            return Offer(recorded, [])
    if not (entity or baskets) and (guessed := placed_outcome(tables[0])):
        return Offer(guessed, ["No name marks an outcome. This one is a guess from its place."])
    return offer


def _questions(offer: Offer) -> Iterator[str]:
    """Left as comments: only the user knows which matters."""
    yield ""
    yield from map(comment, offer.notes)
    if not offer.questions:
        yield "# No question suits these tables as they are. To predict something, add a `target`."
        return
    yield "# To predict something, remove the # before one target."
    for question in offer.questions[:_MOST_QUESTIONS]:
        yield from ("", comment(question.words), f"# target: {yaml_value(question.target)}")


def _one_or_more(columns: tuple[str, ...]) -> Setting:
    return columns[0] if len(columns) == 1 else columns
