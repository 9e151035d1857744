"""What Spark did in each stage of a run, from its event log."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from basketlift.engine.storage import LocalStorage
from basketlift.workspace.manifest import Entry, Manifest

HEADINGS = ("Stage", "Seconds", "Jobs", "Shuffles", "Shuffled MB", "Python passes")


class EventLog:
    def __init__(self, project: Path) -> None:
        self.project, self.folder = project, project.with_name("events")
        self.folder.mkdir()

    @property
    def options(self) -> list[str]:
        """For `basketlift run`."""
        settings = {
            "enabled": True,
            "dir": self.folder,
            "compress": False,
            "rolling.enabled": False,
        }
        return [f"--set=spark.spark.eventLog.{key}={value}" for key, value in settings.items()]

    @property
    def entries(self) -> dict[str, Entry]:
        latest = Manifest(str(self.project.with_name("workspace")), LocalStorage()).latest
        return dict(sorted(latest.items(), key=lambda pair: pair[1].finished))

    def work(self) -> Iterator[list[object]]:
        """A row under `HEADINGS` for each stage. Delta's own jobs count too."""
        for name, entry in self.entries.items():
            jobs = sum(e["Event"] == "SparkListenerJobStart" for e in self._events(entry))
            steps = self._steps(entry)
            written = [sum(task["written"] for task in tasks) for _, tasks in steps]
            passes = sum(in_python for in_python, _ in steps)
            shuffles = sum(map(bool, written))
            yield [name, round(entry.seconds), jobs, shuffles, round(sum(written) / 1e6), passes]

    def shard_seconds(self) -> list[float]:
        """The search is the last Python pass of mining that reads a shuffle, if there is one."""
        steps = self._steps(self.entries["mine"])
        searches = [tasks for in_python, tasks in steps if in_python and tasks[0]["read"]]
        return sorted(task["milliseconds"] / 1000 for task in searches[-1]) if searches else []

    def _events(self, entry: Entry) -> Iterator[dict[str, Any]]:
        end = entry.finished.timestamp()
        (file,) = (file for file in self.folder.iterdir() if file.suffix != ".crc")
        for event in map(json.loads, file.read_text().splitlines()):
            about = event.get("Stage Info") or event.get("Task Info") or event
            moment = about.get("Submission Time") or about.get("Launch Time") or 0
            if end - entry.seconds <= moment / 1000 <= end:
                yield event

    def _steps(self, entry: Entry) -> list[tuple[bool, list[Counter[str]]]]:
        """Spark's own stages in order: whether each calls Python, and its tasks."""
        tasks, steps = defaultdict(list), []
        for event in self._events(entry):
            if metrics := event.get("Task Metrics"):
                tasks[event["Stage ID"]].append(
                    Counter(
                        milliseconds=metrics["Executor Run Time"],
                        read=metrics["Shuffle Read Metrics"]["Total Records Read"],
                        written=metrics["Shuffle Write Metrics"]["Shuffle Bytes Written"],
                    )
                )
            if event["Event"] == "SparkListenerStageCompleted":
                stage = event["Stage Info"]
                in_python = any("InArrow" in rdd.get("Scope", "") for rdd in stage["RDD Info"])
                steps.append((in_python, tasks[stage["Stage ID"]]))
        return steps
