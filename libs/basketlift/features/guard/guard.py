"""Decides which of the columns that groups read may reach a model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pyspark.sql.types import BooleanType

from basketlift.engine.columns import quoted
from basketlift.features.guard.personal import personal_evidence
from basketlift.features.guard.sample import ExampleSample
from basketlift.features.guard.sources import EXCLUDED, excluded_among, sources_of, upstream
from basketlift.features.guard.whole_history import WholeHistory
from basketlift.features.kinds.contract import EXAMPLES, Group, Read, Step, Use
from basketlift.features.suitability import kind_of
from basketlift.project.labels import label_origin
from basketlift.project.lineage import Lineage
from basketlift.project.origins import Source
from basketlift.project.target import ColumnTarget

if TYPE_CHECKING:
    from basketlift.features.planning import Planner

_ROWS, _CELLS, _CHARACTERS = 1000, 100_000, 100


class Guard:
    """Records what it leaves out in the plan's `left_out` and `barred`."""

    def __init__(self, planner: Planner) -> None:
        self.planner, self.project, self.plan = planner, planner.project, planner.plan
        self.lineage = Lineage(self.project.tables, lambda table: planner.tables(table).columns)
        self._history = WholeHistory(planner, self.lineage)
        self._trusted = set(self.plan.target.trust)
        self._personal: dict[Source, str | None] = {}
        self._giveaways: dict[Source, str] = {}
        self._dropped: dict[str, str] = {}
        """Inputs that were taken out of their groups, with the reason."""

    def screen(self, groups: Sequence[Group]) -> None:
        """Takes out of the groups whatever rests on a column that may not be used."""
        inputs = {each.column for each in self.plan.inputs}
        reads = {group.name: self._reads(group, inputs) for group in groups}
        self._examine([read for own in reads.values() for read in own])
        for group in groups:
            past_events = group.reads_the_past
            objections = {
                read: reason
                for read in reads[group.name]
                if (reason := self._objection(read, past_events))
            }
            self._take_out(group, objections)

    def allows(self, column: str, names: Iterable[str]) -> bool:
        """Whether an input can be made from these others. If not, it is left out as they were."""
        for name in names:
            reason = EXCLUDED if name in self.plan.target.exclude else self._dropped.get(name)
            if reason:
                self._leave_out(Source(EXAMPLES, column), f"comes from {name}: {reason}")
                return False
        return True

    def _leave_out(self, source: Source, reason: str) -> None:
        self.plan.left_out[source.column] = reason
        self.plan.barred.setdefault(source.table, {})[source.column] = reason
        if source.table == EXAMPLES:
            self._dropped[source.column] = reason

    def finds_giveaways(self, sample: ExampleSample) -> bool:
        """Judges the finished inputs. If any must go, the groups are to be screened again."""
        sources, past = sources_of(self.plan), self._from_past_events()
        judged = [
            column
            for column, own in sources.items()
            if column not in past and not self._is_trusted(column, own)
        ]
        found = sample.giveaways(judged)
        copies: dict[str | None, Source] = {}
        for group in self.plan.groups.values():
            shown = [read for read in group.reads(self.plan) if read.use is Use.SHOWN]
            copies |= {read.input: Source(read.table, read.column) for read in shown}
            for each in group.inputs if group.step == Step.FEATURES else ():
                if each.column in judged and each.column not in found:
                    evidence = self._as_personal(sources[each.column], sample.texts(each.column))
                    found |= {each.column: evidence} if evidence else {}
        for column, evidence in found.items():
            # One that is made from another goes with it, or is made again without it.
            others = {each.column for each in sources[column] if each.table == EXAMPLES} - {column}
            if others.isdisjoint(found):
                self._giveaways[copies.get(column, Source(EXAMPLES, column))] = evidence
        return bool(found)

    def _is_trusted(self, column: str, sources: set[Source]) -> bool:
        read = {source.column for source in sources if source.table != EXAMPLES}
        return column in self._trusted or bool(read and read <= self._trusted)

    def _from_past_events(self) -> set[str]:
        """Inputs that cannot see the future, however well they predict it."""
        past = {each.column for each in self.plan.inputs if each.point_in_time}
        known = {"cutoff", getattr(self.plan.target, "cutoff", None)}
        for group in (g for g in self.plan.groups.values() if g.step == Step.FEATURES):
            reads = list(group.reads(self.plan))
            for each in group.inputs:
                own = {read.column for read in reads if read.input in (None, each.column)}
                past |= {each.column} if self.plan.dated and own - known <= past else set()
        return past

    def _reads(self, group: Group, inputs: set[str]) -> list[Read]:
        """Those of tables. What a group takes from other inputs has been screened already."""
        return [
            read._replace(table=read.table or self.plan.table)
            for read in group.reads(self.plan)
            if read.use is not Use.MATCHED and (read.table or read.column not in inputs)
        ]

    def _examine(self, reads: list[Read]) -> None:
        reads = [read for read in reads if read.column not in self._trusted]
        reads = [read for read in reads if read.column in self.lineage.columns(read.table)]
        shown = defaultdict(list)
        for source in dict.fromkeys(Source(*read[:2]) for read in reads if read.use is Use.SHOWN):
            if source not in self._personal:
                shown[source.table].append(source.column)
        for table, columns in shown.items():
            self._examine_values(table, columns)
        if self.plan.dated:
            sources = upstream((Source(*read[:2]) for read in reads), self.lineage)
            self._history.examine([s for s in sources if s.column in self.lineage.columns(s.table)])

    def _examine_values(self, table: str, columns: list[str]) -> None:
        is_own = table == self.plan.table and isinstance(self.plan.target, ColumnTarget)
        rows = self.planner.training if is_own else self.planner.tables(table)
        self._personal |= dict.fromkeys(Source(table, column) for column in columns)
        types = {field.name: field.dataType for field in rows.schema}
        columns = [c for c in columns if kind_of(rows, c) and not isinstance(types[c], BooleanType)]
        if not columns:
            return
        texts = [f"left(CAST({c} AS STRING), {_CHARACTERS}) AS {c}" for c in map(quoted, columns)]
        found = rows.limit(min(_ROWS, max(_CELLS // len(columns), 50))).selectExpr(*texts).toArrow()
        for column in columns:
            source, values = Source(table, column), found[column].to_pylist()
            self._personal[source] = self._as_personal([source], values)

    def _as_personal(self, sources: Iterable[Source], values: list[str | None]) -> str | None:
        own = set(sources)
        terms = {term for source in own if source.table for term in self.lineage.of(*source).terms}
        own |= {term for term in terms if isinstance(term, Source)}
        # What is made from a name and has few values, such as a title, names nobody.
        is_made = len({source.column for source in own}) > 1 and len(set(values)) <= 20
        names = [] if is_made else [source.column for source in own]
        loaded = [term.table for term in terms if isinstance(term, Source)]
        return personal_evidence(names, loaded, values)

    def _objection(self, read: Read, past_events: bool) -> str | None:
        source = Source(read.table, read.column)
        if read.column in self.plan.target.exclude:
            return EXCLUDED
        is_a_column = read.column in self.lineage.columns(read.table)
        if {read.column, read.input} & self._trusted or not is_a_column:
            return None
        if name := excluded_among(source, self.project, self.lineage):
            return f"comes from {name}: {EXCLUDED}"
        origin = self.lineage.of(*source)
        shared = origin.terms & self._label_terms
        shared -= {column for column in origin.columns if column.column in self._trusted}
        if any(self._tells_the_label(term, source, past_events) for term in shared):
            is_source = read.column in self._label_columns
            return "used to work out the target" if is_source else "made from the target's sources"
        for each in sorted(origin.columns | {source}, key=lambda each: (each != source, each)):
            # What gives away its own row's outcome is honest in earlier rows.
            is_past = past_events and not self._history.is_undated_attribute(each)
            reason = self._history.reasons.get(each) or (not is_past and self._giveaways.get(each))
            if reason and each.column not in self._trusted:
                is_same = each.column == read.column
                return reason if is_same else f"comes from {each.column}: {reason}"
        return self._personal.get(source) if read.use is Use.SHOWN else None

    def _tells_the_label(self, term: Source | str, source: Source, past_events: bool) -> bool:
        """The label's columns are honest in earlier rows, unless all rows have today's value."""
        is_earlier = past_events or self.project.tables[source.table].time is not None
        is_own_row = source.table == self.plan.table and not past_events
        if not self.plan.dated or is_own_row or not is_earlier:
            return True
        if isinstance(term, Source):
            return self._history.is_undated_attribute(term)
        return self._history.is_undated_attribute(source)

    @cached_property
    def _label_columns(self) -> set[str]:
        return {source.column for source in label_origin(self.project, self.lineage).columns}

    @cached_property
    def _label_terms(self) -> frozenset[Source | str]:
        """Less those that say whom and when an example is about, which are known beforehand."""
        target = self.plan.target
        known = [target.entity, getattr(target, "cutoff", self.plan.time), *self.plan.key]
        origins = [self.lineage.of(self.plan.table, column) for column in known if column]
        terms = label_origin(self.project, self.lineage).terms
        return terms.difference(*(origin.terms for origin in origins))

    def _take_out(self, group: Group, objections: dict[Read, str]) -> None:
        before = [each.column for each in group.inputs]
        reasons: dict[str, str] = {}
        for read, reason in objections.items():
            self._leave_out(Source(read.table, read.column), reason)
            reasons |= dict.fromkeys([read.input] if read.input else before, reason)
        by_name = {}
        for column in before:
            if column in self.plan.target.exclude:
                by_name[column] = EXCLUDED
            elif evidence := self._giveaways.get(Source(EXAMPLES, column)):
                by_name[column] = evidence
        if not objections and not by_name:
            return
        group.leave_out(set(by_name), list(objections), self.planner)
        kept = {each.column for each in group.inputs}
        for column in (column for column in before if column not in kept):
            self._dropped[column] = reason = by_name.get(column) or reasons[column]
            if column in by_name or group.step == Step.FEATURES:
                self._leave_out(Source(EXAMPLES, column), reason)
