"""A store that is away is worth a retry. One that refuses us is not, and neither is bad data."""

from dataclasses import replace

import pytest
from servers import basketlift_command, free_port

from basketlift.engine.outages import naming_an_outage
from basketlift.engine.s3 import S3Access
from basketlift.errors import ServiceFailure
from basketlift.mart.extracts import Extract
from basketlift.mart.files import _gather_part
from basketlift.mart.identity import _read
from basketlift.mart.parts import parts_of
from basketlift.project.tables import Table


def no_server():
    return {
        "fs.s3a.endpoint": f"http://127.0.0.1:{free_port()}",
        "fs.s3a.path.style.access": "true",
        "fs.s3a.access.key": "key",
        "fs.s3a.secret.key": "hunter2-s3cret",
        "fs.s3a.attempts.maximum": "1",
    }


def project(source, settings):
    spark = {f"spark.hadoop.{key}": value for key, value in settings.items()}
    return f"name: t\nspark: {spark}\ntables: {{t: {{source: '{source}'}}}}"


@pytest.mark.parametrize("step", ["digest", "head", "rows"])
def test_a_store_that_goes_away_after_the_listing_is_no_damaged_file(tmp_path, step):
    (tmp_path / "t.csv").write_text("a,b\n1,2\n")
    table = Table(source=str(tmp_path / "t.csv"))
    (part,) = parts_of(Extract(table.source[0], "t.csv", 8, 0), 0, table)
    away = Extract("s3a://b/t.csv", "t.csv", 8, 0, s3=S3Access.of("b", no_server().get))
    steps = {
        "digest": lambda: _read(away),
        "head": lambda: parts_of(away, 0, table),
        "rows": lambda: _gather_part(replace(part, extract=away), table),
    }
    with pytest.raises(ServiceFailure, match="out of reach"), naming_an_outage():
        steps[step]()


@pytest.mark.parametrize("command", [["mart"], ["check", "--deep"]], ids=["mart", "check"])
def test_a_store_that_is_away_gives_status_1(spark, write_project, command):
    file = write_project(project("s3a://b/t.csv", no_server()))
    said = basketlift_command(*command, file, status=1)
    assert "out of reach" in said
    assert "hunter2" not in said


@pytest.mark.servers
def test_wrong_keys_and_names_are_no_outage(spark, s3, write_project):
    source = f"s3a://{s3.bucket}/absent/t.csv"
    wrong = s3.settings | {"fs.s3a.secret.key": "hunter2-s3cret"}
    said = basketlift_command("mart", write_project(project(source, wrong)), status=2)
    assert "refuses us" in said
    assert "hunter2" not in said
    for absent in (source, "s3a://no-bucket/t.csv"):
        said = basketlift_command("mart", write_project(project(absent, s3.settings)), status=3)
        assert "no file is found" in said
