"""A stand-in for spark-submit that has the tests' own session run the job, one at a time."""

from contextlib import redirect_stderr, redirect_stdout
from itertools import dropwhile

from system.jobs import run_job

# Leaves its arguments for the test, which runs the job and leaves its output and status.
RELAYING_SUBMIT = """#!/bin/sh
cd "$(dirname "$0")"
printf '%s\\n' "$@" > draft && mv draft call
until [ -e status ]; do sleep 0.1; done
cat output
read -r status < status
rm status
exit "$status"
"""


def answer_a_call(folder, run=run_job):
    """Runs a relayed job in the tests' own session, which spares a driver and two executors."""
    if not (folder / "call").exists():
        return
    arguments = (folder / "call").read_text().splitlines()
    (folder / "call").unlink()
    job = dropwhile(lambda argument: not argument.endswith(".py"), arguments)
    with (folder / "output").open("w") as output, redirect_stdout(output), redirect_stderr(output):
        status = run(*job)
    (folder / "draft").write_text(f"{status}\n")
    (folder / "draft").rename(folder / "status")
