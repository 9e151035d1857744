"""The pages that users read, and the examples in them."""

import re
import shlex

from servers import ROOT

README, FIRST_PROJECT = ROOT / "README.md", ROOT / "docs/first-project.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(block):
    """The arguments of each line that calls basketlift."""
    lines = [shlex.split(line, comments=True) for line in block.splitlines()]
    return [words[1:] for words in lines if words and words[0].endswith("basketlift")]
