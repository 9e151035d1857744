"""Airflow DAGs for each project file in BASKETLIFT_PROJECTS. See docs/operations.md.

Airflow's own environment needs only the Spark provider: the jobs run under spark-submit.
"""

import os
import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import yaml
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.providers.standard.operators.python import ShortCircuitOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import DAG, Connection, chain
from airflow.sdk.exceptions import AirflowException, AirflowFailException

JOBS = Path(os.environ.get("BASKETLIFT_JOBS") or Path(__file__).resolve().parents[1])
CONNECTION = os.environ.get("BASKETLIFT_SPARK_CONNECTION", "spark_default")
RETRY_DELAY = timedelta(seconds=int(os.environ.get("BASKETLIFT_RETRY_SECONDS", "300")))
AS_OF = "{{ as_of(dag_run) }}"
WRONG_CALL, REFUSED, ALARM = 2, 3, 4


class StageOperator(SparkSubmitOperator):
    """Retries only crashes. Returns whether the stage raised an alarm."""

    def execute(self, context: Any) -> bool:
        Connection.get(CONNECTION)  # Without it, the hook would fall back to YARN.
        try:
            super().execute(context)
        except AirflowException as error:
            found = re.search(r"Error code is: (\d+)", str(error))
            status = int(found[1]) if found else None
            if status in (WRONG_CALL, REFUSED):
                raise AirflowFailException(
                    f"Status {status}; the log above names the cause."
                ) from None
            if status != ALARM:
                raise
            return True
        return False


def dags_of(file: Path) -> list[DAG]:
    project = yaml.safe_load(file.read_text(encoding="utf-8-sig"))
    name, zone = (
        re.sub(r"[^\w.-]", "_", str(project["name"])),
        ZoneInfo(project.get("timezone", "UTC")),
    )

    def as_of(run: Any) -> str:
        """Runs started by hand or by an alarm may have no logical date."""
        moment = run.logical_date or run.run_after
        return str((run.conf or {}).get("as_of") or moment.astimezone(zone).date())

    def dag(purpose: str, schedule: str) -> DAG:
        return DAG(
            f"{name}_{purpose}",
            schedule=schedule,
            start_date=datetime(2000, 1, 1, tzinfo=zone),
            catchup=False,
            max_active_runs=1,
            default_args={"retries": 2, "retry_delay": RETRY_DELAY},
            user_defined_macros={"as_of": as_of},
            tags={"basketlift"},
        )

    def stage(stage: str, *options: str) -> StageOperator:
        return StageOperator(
            task_id=stage,
            conn_id=CONNECTION,
            name=f"basketlift {name} {stage}",
            application=str(JOBS / f"{stage}.py"),
            application_args=[str(file), "--as-of", AS_OF, "--set", "wait_minutes=240", *options],
        )

    with dag("nightly", "0 3 * * *") as nightly:
        mart = stage("mart", "--if-due")
        if "target" in project:
            score, monitor = stage("score"), stage("monitor")
            alarm = ShortCircuitOperator(
                task_id="alarm", python_callable=lambda raised: raised, op_args=[monitor.output]
            )
            retrain = TriggerDagRunOperator(
                task_id="retrain", trigger_dag_id=f"{name}_weekly", conf={"as_of": AS_OF}
            )
            chain(mart, score, monitor, alarm, retrain)
        if "forecast" in project:
            chain(mart, stage("forecast"))
    with dag("weekly", "0 6 * * 0") as weekly:
        needs = {
            "mart": "tables",
            "features": "target",
            "train": "target",
            "mine": "baskets" if "baskets" in project else "sequences",
            "segment": "segments",
        }
        chain(*(stage(each, "--if-due") for each, section in needs.items() if section in project))
    with dag("maintenance", "0 12 * * 0") as maintenance:
        stage("maintain")
    return [nightly, weekly, maintenance]


for _file in filter(None, os.environ.get("BASKETLIFT_PROJECTS", "").split(os.pathsep)):
    globals().update({dag.dag_id: dag for dag in dags_of(Path(_file).resolve())})
