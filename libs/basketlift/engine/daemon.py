"""Spark's Python daemon for an embedded session, less two costs that small tasks feel.

Spark puts a zip of PySpark's sources first on the path, which every worker would compile again.
It also collects garbage after every task, which takes some 40 ms once pandas is imported.
"""

import gc
import sys
from socket import socket


def main() -> None:
    sys.path[:] = [entry for entry in sys.path if not entry.endswith(("pyspark.zip", "-src.zip"))]
    from pyspark import daemon

    run_task = daemon.worker

    def run_then_settle(connection: socket, authenticated: bool) -> int:
        imported = len(sys.modules)
        status = run_task(connection, authenticated)
        if len(sys.modules) > imported:
            gc.collect()
            gc.freeze()
        return status

    daemon.worker = run_then_settle  # type: ignore[assignment]
    daemon.manager()


if __name__ == "__main__":
    main()
