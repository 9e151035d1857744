"""The manual's project files and commands, and the notebooks."""

import re
import shlex

import pytest
import shop
from jsonschema import validate
from ruamel.yaml import YAML
from servers import ROOT, environment, finished
from typer.testing import CliRunner

from basketlift.cli import app
from basketlift.project.model import Project
from basketlift.project.reference import json_schema, reference_page

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_reference_is_current():
    assert (ROOT / "docs/project-file.md").read_text(
        encoding="utf-8"
    ).strip() == reference_page().strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_settings_are_valid_and_links_lead_somewhere(page):
    for block in blocks(page, "yaml"):
        settings = {"name": "n", "tables": {"t": {"source": "t.csv"}}} | YAML(typ="safe").load(
            block
        )
        assert Project.model_validate(settings)
        validate(settings, json_schema())
    for link in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link


@pytest.mark.usefixtures("spark")
def test_the_first_project_leads_to_a_contact_list(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "extracts").mkdir()
    names = ["Customer ID", "Receipt", "Sold at", "Product", "Amount"]
    shop.sales(customers=300, days=220).set_axis(names, axis=1).to_csv(
        "extracts/sales.csv", sep=";", decimal=",", index=False
    )
    page, file = ROOT / "docs/first-project.md", tmp_path / "project.yaml"

    def follow(commands):
        for line in commands.splitlines():
            result = CliRunner().invoke(app, shlex.split(line)[1:])
            assert result.exit_code == 0, result.output

    look, get = blocks(page, "sh")
    follow(look)
    file.write_text(file.read_text() + "".join(blocks(page, "yaml")[1:]))
    follow(get)
    assert (tmp_path / "contacts.xlsx").stat().st_size > 5000
    file.write_text(blocks(ROOT / "README.md", "yaml")[0])
    follow("basketlift run project.yaml")


@pytest.mark.servers
def test_the_notebooks_run(tmp_path):
    for notebook in sorted((ROOT / "notebooks").glob("*.ipynb")):
        copy = tmp_path / notebook.name
        copy.write_bytes(notebook.read_bytes())
        finished("jupyter", "execute", "--inplace", copy, env=environment(), cwd=tmp_path)
        assert "<iframe" in copy.read_text()
