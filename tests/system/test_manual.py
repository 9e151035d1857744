"""The manual's settings and links, and its walk from extracts to a measured campaign."""

import re
from pathlib import Path

import pandas as pd
import pytest
import shop
from jsonschema import validate
from ruamel.yaml import YAML
from servers import ROOT, basketlift_command
from system.pages import FIRST_PROJECT, PAGES, README, blocks, commands

from basketlift.project.model import Project
from basketlift.project.reference import json_schema, reference_page

DAY = pd.Timedelta(days=1)
TODAY = shop.START + 219 * DAY


def test_the_reference_is_current():
    written = (ROOT / "docs/project-file.md").read_text(encoding="utf-8")
    assert written.strip() == reference_page().strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_settings_are_valid_and_links_lead_somewhere(page):
    least = {"name": "n", "tables": {"t": {"source": "t.csv"}}}
    for block in blocks(page, "yaml"):
        settings = least | YAML(typ="safe").load(block)
        assert Project.model_validate(settings)
        validate(settings, json_schema())
    for link in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link


@pytest.fixture
def sales(spark, tmp_path, monkeypatch):
    """The extract ends at noon today. The days that follow show who really stays away."""
    monkeypatch.chdir(tmp_path)
    Path("extracts").mkdir()
    sales = shop.sales(customers=400, days=248)
    write_extract(sales[sales["at"] < TODAY + DAY / 2])
    return sales


def write_extract(sales):
    extract = sales.set_axis(["Customer ID", "Receipt", "Sold at", "Product", "Amount"], axis=1)
    extract.to_csv("extracts/sales.csv", sep=";", decimal=",", index=False)


def follow(block):
    for arguments in commands(block):
        basketlift_command(*arguments)


def check_the_contact_list(sales, scores):
    scores, contacts = pd.DataFrame(scores), pd.read_excel("contacts.xlsx", engine="calamine")
    assert contacts["rank"].is_monotonic_increasing
    listed = contacts.set_index("customer_id").sort_index()
    chosen = scores[scores["contact"]].set_index("customer_id").sort_index()
    assert list(listed.index) == list(chosen.index)
    assert list(listed["score"]) == pytest.approx(list(chosen["score"]))
    for column in ("rank", "decile"):
        assert list(listed[column]) == list(chosen[column])
    assert list(listed["reasons"].fillna("")) == list(chosen["reasons"].map(" | ".join))
    assert chosen["score"].min() > scores.loc[~scores["contact"], "score"].max()

    assert set(contacts["as_of"]) == {TODAY}
    recent = sales[sales["at"].between(TODAY - 56 * DAY, TODAY, "left")]
    visits = recent.groupby("customer")["basket"].nunique()
    assert sorted(scores["customer_id"]) == list(visits.index)
    on_the_list = visits.index.isin(listed.index)
    coming = sales[sales["at"].between(TODAY, TODAY + 28 * DAY, "left")]
    stayed_away = ~visits.index.isin(coming["customer"])
    assert on_the_list[stayed_away].mean() > 0.85
    assert on_the_list[visits >= 10].mean() < 0.05
    profit = 15 * stayed_away - 2
    assert profit[on_the_list].sum() > max(profit.sum(), 0)


def test_the_first_project_leads_to_a_measured_campaign(sales, read_table):
    file, (look, get, mail, measure) = Path("project.yaml"), blocks(FIRST_PROJECT, "sh")
    follow(look)
    file.write_text(file.read_text() + "".join(blocks(FIRST_PROJECT, "yaml")[1:]))
    follow(get)
    check_the_contact_list(sales, read_table("results/scores"))

    follow(mail)
    write_extract(sales)
    follow(measure)
    mailed = pd.read_csv("autumn.csv")["customer_id"]
    came = sales.loc[sales["at"].between(TODAY, TODAY + 28 * DAY, "left"), "customer"]
    (readout,) = read_table("results/readouts")
    assert (len(mailed), readout["contacted"], readout["controls"]) == (100, 100, 25)
    assert readout["contact_rate"] == pytest.approx(1 - mailed.isin(came).mean())
    assert readout["verdict"] == "cannot tell"
    assert Path("workspace/reports/campaign-autumn.html").exists()


@pytest.mark.reference
def test_the_readmes_project_leads_to_a_contact_list(sales, read_table):
    init, run = commands(blocks(README, "sh")[1])
    basketlift_command(*init)
    Path("project.yaml").write_text(blocks(README, "yaml")[0])
    basketlift_command(*run)
    basketlift_command(*commands(blocks(FIRST_PROJECT, "sh")[1])[-1])
    check_the_contact_list(sales, read_table("results/scores"))
    assert "rhythm: sales" in Path("workspace/reports/features.yaml").read_text()
