from configparser import ConfigParser
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parents[1]


def versions(lines, operator):
    requirements = [Requirement(line) for line in lines.splitlines() if line[:1].isalpha()]
    return {
        canonicalize_name(each.name): next(
            (Version(bound.version) for bound in each.specifier if bound.operator == operator), None
        )
        for each in requirements
    }


def test_every_lower_bound_is_in_the_oldest_set():
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    wanted = setup["options"]["install_requires"]
    bounds = versions(wanted, ">=")
    pins = versions((ROOT / "constraints-oldest.txt").read_text(), "==")
    assert {name: pins[name] for name in bounds} == bounds
