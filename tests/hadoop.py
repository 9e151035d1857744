"""YARN on loopback, from Hadoop's minicluster JAR and the JARs that Spark ships."""

import os
from contextlib import contextmanager
from xml.sax.saxutils import escape

from servers import SPARK_HOME, free_port, running

from basketlift.engine.jars import jars_of
from basketlift.engine.java import java_program


def write_site(file, settings):
    properties = (
        f"<property><name>{key}</name><value>{escape(str(value))}</value></property>"
        for key, value in settings.items()
    )
    file.write_text(f"<configuration>{''.join(properties)}</configuration>")


def hadoop(folder, main, *arguments):
    """The command for one of Hadoop's classes, which reads its settings from the folder."""
    jars = [f"{SPARK_HOME}/jars/*", *jars_of("org.apache.hadoop:hadoop-client-minicluster:3.5.0")]
    jars += jars_of("org.bouncycastle:bcpkix-jdk18on:1.78.1")
    class_path = os.pathsep.join(map(str, [folder, *jars]))
    options = ["-Xmx400m", "--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", class_path]
    return [java_program(), *options, f"org.apache.hadoop.{main}", *arguments]


@contextmanager
def yarn(folder, file_system, env):
    """One node, whose settings are written to the folder. Yields that of its containers' logs."""
    manager, node, queue = "yarn.resourcemanager", "yarn.nodemanager", "yarn.scheduler.capacity"
    services = ("", "scheduler.", "resource-tracker.", "admin.", "webapp.")
    settings = {
        **{f"{manager}.{name}address": f"127.0.0.1:{free_port()}" for name in services},
        **{f"{node}.{name}address": f"127.0.0.1:{free_port()}" for name in ("", "localizer.")},
        f"{node}.webapp.address": "127.0.0.1:0",
        f"{node}.local-dirs": folder / "yarn-local",
        f"{node}.log-dirs": folder / "yarn-logs",
        f"{node}.resource.memory-mb": 8192,
        f"{node}.vmem-check-enabled": "false",
        f"{node}.disk-health-checker.enable": "false",
        f"{node}.env-whitelist": "JAVA_HOME,JAVA_TOOL_OPTIONS,PATH,SPARK_LOCAL_IP,OMP_NUM_THREADS",
    }
    queues = {
        f"{queue}.root.queues": "default",
        f"{queue}.root.default.capacity": 100,
        f"{queue}.maximum-am-resource-percent": 1,
    }
    write_site(folder / "core-site.xml", {"fs.defaultFS": file_system, "hadoop.tmp.dir": folder})
    write_site(folder / "yarn-site.xml", settings)
    write_site(folder / "capacity-scheduler.xml", queues)

    def daemon(name, address):
        command = hadoop(folder, f"yarn.server.{name.lower()}.{name}")
        port = int(settings[address].rpartition(":")[2])
        return running(command, folder / f"{name}.log", port, env=env)

    with daemon("ResourceManager", f"{manager}.address"), daemon("NodeManager", f"{node}.address"):
        yield folder / "yarn-logs"
