import pytest

from basketlift.errors import ProjectError
from basketlift.project.schedule import Schedule


@pytest.mark.parametrize(
    "cron", [None, "@daily", "*/15 1-5/2,23 L JAN-mar *", "0 6 * * mon-wed,7", "0 6 ? * 5#3"]
)
def test_schedules_that_airflow_takes(cron):
    assert Schedule.from_arguments({"weekly": cron}).weekly == cron


@pytest.mark.parametrize(
    ("cron", "message"),
    [
        ("03:00", "Write minute, hour"),
        ("0 24 * * *", "'24' is no hour"),
        ("0 3 0 * *", "'0' is no day"),
        ("*/0 3 * * *", "is no minute"),
        ("0 3 * * sunday", "'sunday' is no weekday"),
    ],
)
def test_a_mistake_names_its_field(cron, message):
    with pytest.raises(ProjectError, match=message):
        Schedule.from_arguments({"nightly": cron})
