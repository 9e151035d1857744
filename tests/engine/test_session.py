"""The settings with which a session starts."""

import pytest

from basketlift.engine.connect import is_connect


def test_a_projects_jars_add_to_those_that_the_launcher_resolved(spark):
    if is_connect(spark):
        pytest.skip("A Connect server has its own JARs")
    from basketlift.engine.session import configuration

    properties = spark._jvm.System.getProperties()
    before = properties.setProperty("spark.jars", "file:///ivy/delta.jar,file:///ivy/driver.jar")
    try:
        jars = configuration({"spark.jars": "/own/udf.jar"}).get("spark.jars")
    finally:
        properties.setProperty("spark.jars", before or "")
    assert jars.split(",") == ["/own/udf.jar", "file:///ivy/delta.jar", "file:///ivy/driver.jar"]
