"""Runs the scripts of `jobs/` one after another in one driver, since starting one is costly.

Under spark-submit, its one argument is a JSON list of jobs, each a script and its arguments.
"""

import json
import runpy
import sys


def run_job(script, *arguments):
    """The status with which the script would have ended its process."""
    own_arguments, sys.argv = sys.argv, [str(script), *map(str, arguments)]
    try:
        runpy.run_path(str(script), run_name="__main__")
    except SystemExit as end:
        return end.code or 0
    finally:
        sys.argv = own_arguments
    return 0


if __name__ == "__main__":
    for job in json.loads(sys.argv[1]):
        status = run_job(*job)
        print(f"\nThe job ended with status {status}.", flush=True)
