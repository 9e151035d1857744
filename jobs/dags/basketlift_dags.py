"""Airflow DAGs for each project file in BASKETLIFT_PROJECTS. See docs/airflow.md.

Airflow's own environment needs only the Spark provider: the jobs run under spark-submit.
"""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import yaml
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.providers.standard.operators.python import ShortCircuitOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import DAG, BaseOperator, Connection, CronTriggerTimetable, chain
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowTimetableInvalid
from airflow.sdk.log import mask_secret, redact

JOBS = Path(os.environ.get("BASKETLIFT_JOBS") or Path(__file__).resolve().parents[1])
CONNECTION = os.environ.get("BASKETLIFT_SPARK_CONNECTION", "spark_default")
RETRY_DELAY = timedelta(seconds=int(os.environ.get("BASKETLIFT_RETRY_SECONDS", "300")))
SCHEDULES = {"nightly": "0 3 * * *", "weekly": "0 6 * * 0", "maintenance": "0 12 * * 0"}
AS_OF = "{{ as_of(dag_run) }}"
WRONG_CALL, REFUSED, ALARM = 2, 3, 4
VARIABLE = re.compile(r"\$\{(\w+)\}")
# In cluster mode spark-submit ends with 1 after any failure, and YARN's report has the status.
STATUSES = (r"User application exited with status (\d+)", r"Error code is: (\d+)")
SPARK_REDACTS = "(?i)secret|password|token|access[.]?key"


class TextLoader(yaml.SafeLoader):
    """Leaves values as text. PyYAML would read `no`, `010` and `1:30` unlike the jobs do."""

    yaml_implicit_resolvers = {
        first: [(tag, form) for tag, form in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


class ProjectFile:
    """The little that Airflow needs of a project. The jobs check the rest."""

    def __init__(self, path: Path) -> None:
        self.path = path / "project.yaml" if path.is_dir() else path
        try:
            self.settings = yaml.load(self.path.read_bytes(), TextLoader)
        except yaml.MarkedYAMLError as error:  # Its message quotes the line, which may be secret.
            line = error.problem_mark.line + 1
            raise ValueError(f"Line {line} is not YAML: {error.problem}.") from None
        if not (isinstance(self.settings, dict) and self.has("name") and self.has("tables")):
            raise ValueError("It needs `name` and `tables`.")
        self.name = re.sub(r"[^\w.-]", "_", expanded(self.settings["name"]))
        self.timezone = expanded(self.settings.get("timezone") or "UTC")
        self.spark = self._section("spark")
        self.schedules = SCHEDULES | self._section("schedule")
        if unknown := self.schedules.keys() - SCHEDULES:
            raise ValueError(f"schedule.{min(unknown)} is none of {', '.join(SCHEDULES)}.")

    def has(self, key: str) -> bool:
        value = self.settings.get(key)
        return value is not None and str(value).lower() != "false"

    def timetable(self, purpose: str) -> CronTriggerTimetable | None:
        """Named outright, since under a site's data intervals a run would have yesterday's date."""
        if (cron := self.schedules[purpose]) is None:
            return None
        timetable = CronTriggerTimetable(expanded(cron), timezone=self.timezone)
        try:
            timetable.validate()
        except AirflowTimetableInvalid:
            raise ValueError(f"schedule.{purpose} is no cron expression.") from None
        return timetable

    def variables(self) -> dict[str, str]:
        """Those of this process's environment that the file names."""
        names = VARIABLE.findall(repr(self.settings))
        return {name: os.environ[name] for name in names if name in os.environ}

    def _section(self, key: str) -> dict[str, Any]:
        section = self.settings.get(key) or {}
        if not isinstance(section, dict):
            raise ValueError(f"`{key}` should hold `key: value` settings.")
        return section


def expanded(value: object) -> str:
    try:
        return VARIABLE.sub(lambda found: os.environ[found[1]], str(value))
    except KeyError as error:
        raise ValueError(f"{error.args[0]} is not in Airflow's environment.") from None


def as_properties(settings: Mapping[str, str]) -> str:
    """In the format of Java's `Properties`."""

    def escaped(text: str) -> str:
        return re.sub(r"[\\=:\s]", lambda found: f"\\u{ord(found[0]):04x}", text)

    return "".join(f"{escaped(key)}={escaped(value)}\n" for key, value in settings.items())


class StageOperator(SparkSubmitOperator):
    """Retries only crashes. Returns whether the stage raised an alarm.

    Spark's settings are read only as the task runs, and go to spark-submit in a private file, so
    they are on no command line and in none of Airflow's stored or rendered fields.
    """

    application: str
    application_args: list[str]

    def __init__(self, *, project_file: str, **arguments: Any) -> None:
        super().__init__(durable=False, **arguments)
        self.project_file = project_file

    def execute(self, context: Any) -> bool:
        connection = Connection.get(CONNECTION)  # Without it, the hook would fall back to YARN.
        project = ProjectFile(Path(self.project_file))
        settings = self._spark_settings(project)
        mask_secret([line for value in project.variables().values() for line in value.splitlines()])
        mask_secret(settings)  # Airflow picks those whose keys sound secret.
        mode = connection.extra_dejson.get("deploy-mode") or settings.get("spark.submit.deployMode")
        is_remote = connection.host == "yarn" and mode == "cluster"
        if is_remote:
            settings = for_a_driver_on_yarn(project, settings)
        file = project.path.name if is_remote else str(project.path)
        self.application_args = [file, *self.application_args]
        if not settings:
            return self._submit(context)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".conf") as properties:
            properties.write(as_properties(settings))
            properties.flush()
            self.properties_file = properties.name
            # The hook has no argument for this flag, without which the site's defaults are lost.
            self.application_args = [self.application, *self.application_args]
            self.application = "--load-spark-defaults"
            return self._submit(context)

    def _get_hook(self) -> Any:
        """Airflow masks a worker's log, but not the output of `airflow dags test`."""
        hook = super()._get_hook()
        log_lines = hook._process_spark_submit_log
        hook._process_spark_submit_log = lambda lines: log_lines(map(redact, lines))
        return hook

    def _spark_settings(self, project: ProjectFile) -> dict[str, str]:
        settings = {}
        for key, value in project.spark.items():
            try:
                settings[key] = expanded(value)
            except ValueError as error:  # Spark's own spark-env.sh may yet set the variable.
                self.log.warning("%s So %s is left to the driver.", error, key)
        return settings

    def _submit(self, context: Any) -> bool:
        try:
            super().execute(context)
        except AirflowException as error:
            codes = [int(code) for pattern in STATUSES for code in re.findall(pattern, str(error))]
            status = codes[0] if codes else None
            if status in (WRONG_CALL, REFUSED):
                raise AirflowFailException(
                    f"Status {status}; the driver's log names the cause."
                ) from None
            if status != ALARM:
                raise
            return True
        return False


def for_a_driver_on_yarn(project: ProjectFile, settings: dict[str, str]) -> dict[str, str]:
    """That driver has neither this machine's files nor its environment."""
    variables = project.variables()
    files = [settings.get("spark.files"), project.path.as_uri()]
    hidden = [settings.get("spark.redaction.regex", SPARK_REDACTS), "appMasterEnv"]
    return {
        **{f"spark.yarn.appMasterEnv.{name}": value for name, value in variables.items()},
        "spark.yarn.maxAppAttempts": "1",
        **settings,
        "spark.files": ",".join(filter(None, files)),
        "spark.redaction.regex": "|".join(hidden),
    }


def dags_of(project: ProjectFile) -> list[DAG]:
    try:
        zone = ZoneInfo(project.timezone)
    except (KeyError, ValueError, OSError):
        raise ValueError("`timezone` names no time zone.") from None
    waiting = [] if project.has("wait_minutes") else ["--set", "wait_minutes=240"]

    def as_of(run: Any) -> str:
        """Runs started by hand or by an alarm may have no logical date."""
        moment = run.logical_date or run.run_after
        return str((run.conf or {}).get("as_of") or moment.astimezone(zone).date())

    def dag(purpose: str) -> DAG:
        return DAG(
            f"{project.name}_{purpose}",
            schedule=project.timetable(purpose),
            start_date=datetime(2000, 1, 1, tzinfo=zone),
            catchup=False,
            max_active_runs=1,
            auto_register=False,  # A project gets all its DAGs or none.
            default_args={"retries": 2, "retry_delay": RETRY_DELAY},
            user_defined_macros={"as_of": as_of},
            tags={"basketlift"},
        )

    def stage(stage: str, *options: str) -> StageOperator:
        return StageOperator(
            task_id=stage,
            conn_id=CONNECTION,
            name=f"basketlift {project.name} {stage}",
            project_file=str(project.path),
            application=str(JOBS / f"{stage}.py"),
            application_args=["--as-of", AS_OF, *waiting, *options],
        )

    with dag("nightly") as nightly:
        mart = stage("mart", "--if-due")
        if project.has("target"):
            score, monitor = stage("score"), stage("monitor")
            alarm = ShortCircuitOperator(
                task_id="alarm", python_callable=lambda raised: raised, op_args=[monitor.output]
            )
            retrain = TriggerDagRunOperator(
                task_id="retrain", trigger_dag_id=f"{project.name}_weekly", conf={"as_of": AS_OF}
            )
            chain(mart, score, monitor, alarm, retrain)
        if project.has("forecast"):
            chain(mart, stage("forecast"))
    with dag("weekly") as weekly:
        needs = {
            "mart": "tables",
            "features": "target",
            "train": "target",
            "mine": "baskets" if project.has("baskets") else "sequences",
            "segment": "segments",
        }
        chain(*(stage(each, "--if-due") for each, section in needs.items() if project.has(section)))
    with dag("maintenance") as maintenance:
        stage("maintain")
    return [nightly, weekly, maintenance]


class FailingOperator(BaseOperator):
    def __init__(self, *, cause: str, **arguments: Any) -> None:
        super().__init__(doc=cause, **arguments)
        self.cause = cause

    def execute(self, context: Any) -> None:
        raise AirflowFailException(self.cause)


def dag_of_broken(causes: Mapping[Path, str]) -> DAG:
    """Fails every hour. An import error would stop the DAGs of the sound projects too."""
    with DAG(
        "basketlift_broken_projects",
        description=f"No DAGs could be made of {', '.join(map(str, causes))}.",
        schedule=timedelta(hours=1),
        start_date=datetime(2000, 1, 1, tzinfo=UTC),
        catchup=False,
        is_paused_upon_creation=False,
        max_consecutive_failed_dag_runs=0,
        tags={"basketlift"},
    ) as dag:
        for file, cause in causes.items():
            FailingOperator(
                task_id=re.sub(r"[^\w-]", "_", str(file))[-200:].strip("_"),
                cause=f"{file} has no DAGs. {cause} Mend it, with the help of `basketlift check`.",
            )
    return dag


def all_dags(files: Iterable[Path]) -> list[DAG]:
    dags: list[DAG] = []
    owners: dict[str, Path] = {}
    causes: dict[Path, str] = {}
    for file in dict.fromkeys(files):
        try:
            project = ProjectFile(file)
            if project.name in owners:
                raise ValueError(f"Its `name` is taken by {owners[project.name]}.")
            dags += dags_of(project)
            owners[project.name] = file
        except Exception as error:  # Whatever one file does, the others' DAGs must go on.
            causes[file] = f"{str(error).rstrip('.')}."
    return [*dags, dag_of_broken(causes)] if causes else dags


_listed = filter(None, os.environ.get("BASKETLIFT_PROJECTS", "").split(os.pathsep))
globals().update({dag.dag_id: dag for dag in all_dags(Path(os.path.realpath(f)) for f in _listed)})
