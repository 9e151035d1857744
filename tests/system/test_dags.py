"""What Airflow makes of project files, and what it hands to spark-submit. No job is run."""

import json
import os
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from servers import ROOT, environment, finished

from basketlift.project.schedule import Schedule

pytestmark = pytest.mark.servers
SECRET, LITERAL = "pl4nted s3cret\\=:ü", "l1teral-s3cret"
TABLES = "tables: {sales: {source: sales.csv}}\n"
SOUND = {
    "plain": "name: no\nsegments: false\ntarget:\nas_of: 2024-02-31\n",
    "tuned": f"""
name: shop ${{REGION}}
timezone: ${{ZONE}}
wait_minutes: 5
schedule: {{nightly: "30 ${{HOUR}} * * 1-5", weekly: null}}
spark:
  spark.driver.memory: ${{HOUR}}g
  spark.jars.packages: org.example:driver:1.0
  spark.hadoop.fs.azure.account.key: ${{BLOB}}
  spark.hadoop.fs.s3a.secret.key: {LITERAL}
  spark.sql.shuffle.partitions: 010
""",
}
BROKEN = {
    "syntax": (f"name: a\ntracking: [{LITERAL}\n", "Line 3 is not YAML"),
    "nameless": ("", "It needs `name`"),
    "zone": ("name: b\ntimezone: Mars/Olympus\n", "names no time zone"),
    "cron": ("name: c\nschedule: {maintenance: 0 25 * * *}\n", "schedule.maintenance is no cron"),
    "purpose": ("name: d\nschedule: {daily: 0 2 * * *}\n", "schedule.daily is none of"),
    "unset": ("name: ${NOWHERE}\n", "NOWHERE is not in Airflow's environment"),
    "twin": ("name: 'no'\n", "is taken by"),
    "absent": (None, "No such file"),
}
# Keeps its arguments and its settings, and is careless with secrets.
SUBMIT = f"""#!/bin/sh
printf '%s\\n' "$@" > "$0.arguments"
while [ $# -gt 0 ]; do [ "$1" = --properties-file ] && cp -p "$2" "$0.conf"; shift; done
printf 'Logging in with %s and {LITERAL}\\n' "$BLOB"
echo "$REPORT"
exit "${{STATUS:-0}}"
"""


@pytest.fixture(scope="module")
def airflow(tmp_path_factory, airflow_program):
    folder = tmp_path_factory.mktemp("dags")
    texts = SOUND | {name: text for name, (text, _) in BROKEN.items()}
    for name, text in texts.items():
        if text is not None:
            (folder / f"{name}.yaml").write_text(text + TABLES, encoding="utf-8")
    (folder / "spark-submit").write_text(SUBMIT)
    (folder / "spark-submit").chmod(0o755)
    env = environment(
        PATH=f"{folder}{os.pathsep}{os.environ['PATH']}",
        AIRFLOW_HOME=folder / "airflow",
        AIRFLOW__CORE__DAGS_FOLDER=ROOT / "jobs/dags",
        AIRFLOW__CORE__LOAD_EXAMPLES="false",
        AIRFLOW_CONN_SPARK_DEFAULT=json.dumps({"conn_type": "spark", "host": "local"}),
        BASKETLIFT_PROJECTS=os.pathsep.join(str(folder / f"{name}.yaml") for name in texts),
        BASKETLIFT_RETRY_SECONDS=1,
        REGION="north",
        ZONE="Pacific/Auckland",
        HOUR=2,
        BLOB=SECRET,
    )
    for command in (["db", "migrate"], ["dags", "reserialize"]):
        finished(airflow_program, *command, env=env)

    def query(sql):
        with closing(sqlite3.connect(folder / "airflow/airflow.db")) as database:
            return database.execute(sql).fetchall()

    def run(*arguments, status=0, **more):
        return finished(airflow_program, "dags", "test", *arguments, status=status, env=env | more)

    def submitted():
        """The last call's arguments, and a copy of its file of settings."""
        file = str(folder / "spark-submit.conf")
        assert (folder / "spark-submit.conf").stat().st_mode & 0o077 == 0
        return (folder / "spark-submit.arguments").read_text().splitlines(), file

    return SimpleNamespace(folder=folder, query=query, run=run, submitted=submitted)


def properties_in(spark, file):
    """As spark-submit reads them."""
    jvm = spark._jvm
    read = jvm.org.apache.spark.util.Utils.getPropertiesFromFile(file)
    return dict(jvm.scala.jdk.javaapi.CollectionConverters.asJava(read))


def test_sound_projects_have_their_dags_and_schedules(airflow):
    usual = Schedule()
    assert dict(airflow.query("SELECT dag_id, timetable_summary FROM dag WHERE is_paused")) == {
        "no_nightly": usual.nightly,
        "no_weekly": usual.weekly,
        "no_maintenance": usual.maintenance,
        "shop_north_nightly": "30 2 * * 1-5",
        "shop_north_weekly": "None",
        "shop_north_maintenance": usual.maintenance,
    }
    assert airflow.query("SELECT * FROM import_error") == []


def test_a_section_that_is_off_has_no_task(airflow):
    stored = airflow.query("SELECT data FROM serialized_dag WHERE dag_id = 'no_weekly'")
    tasks = json.loads(stored[0][0])["dag"]["tasks"]
    assert [task["__var"]["task_id"] for task in tasks] == ["mart"]


def test_each_broken_project_fails_a_task_that_says_why(airflow):
    unpaused = airflow.query("SELECT dag_id FROM dag WHERE NOT is_paused")
    assert unpaused == [("basketlift_broken_projects",)]
    log = airflow.run("basketlift_broken_projects", status=1).splitlines()
    for name, (_, cause) in BROKEN.items():
        assert any(f"{name}.yaml has no DAGs" in line and cause in line for line in log), name
    assert LITERAL not in str(log)


def test_spark_gets_its_settings_and_nobody_else_the_secrets(airflow, spark):
    log = airflow.run("shop_north_nightly", "2024-06-03T14:30:00Z")
    arguments, file = airflow.submitted()
    assert properties_in(spark, file) == {
        "spark.driver.memory": "2g",
        "spark.jars.packages": "org.example:driver:1.0",
        "spark.hadoop.fs.azure.account.key": SECRET,
        "spark.hadoop.fs.s3a.secret.key": LITERAL,
        "spark.sql.shuffle.partitions": "010",
    }
    job = [str(ROOT / "jobs/mart.py"), str(airflow.folder / "tuned.yaml")]
    assert arguments[-6:] == ["--load-spark-defaults", *job, "--as-of", "2024-06-04", "--if-due"]
    assert "Logging in with *** and ***" in log
    stored = [file.read_bytes() for file in airflow.folder.glob("airflow/**/*") if file.is_file()]
    assert "s3cret" not in str([arguments, log, stored])


def test_a_driver_on_yarn_gets_the_file_and_its_variables_and_its_status_counts(airflow, spark):
    connection = {"conn_type": "spark", "host": "yarn", "extra": {"deploy-mode": "cluster"}}
    airflow.run(
        "shop_north_maintenance",
        status=1,
        AIRFLOW_CONN_SPARK_DEFAULT=json.dumps(connection),
        REPORT="Application diagnostics message: User application exited with status 3",
        STATUS="1",
    )
    tries = airflow.query("SELECT state, try_number FROM task_instance WHERE task_id = 'maintain'")
    assert tries == [("failed", 1)]
    arguments, file = airflow.submitted()
    settings = properties_in(spark, file)
    assert settings["spark.files"] == (airflow.folder / "tuned.yaml").as_uri()
    assert settings["spark.yarn.appMasterEnv.BLOB"] == SECRET
    assert "tuned.yaml" in arguments
    assert "s3cret" not in str(arguments)
