import pandas as pd
import pytest

from basketlift.errors import DataRefused

PROJECT = (
    "name: t\ntables: {lines: {source: lines.csv}}\n"
    "baskets: {table: lines, basket: basket, item: item, min_count: 1, %s}"
)
HOSTILE = "</script><img src=x onerror=document.title='hit'>"


@pytest.fixture
def mine(tmp_path, run_project):
    def run(baskets, settings="", **columns):
        lines = pd.DataFrame(
            [(at, item) for at, items in enumerate(baskets) for item in items],
            columns=["basket", "item"],
        )
        lines.assign(**columns).to_csv(tmp_path / "lines.csv", index=False)
        return run_project(PROJECT % settings)["mine"]

    return run


def test_baskets_of_one_item_leave_an_empty_rules_table(mine, read_table):
    mine(["A", "B"])
    assert (len(read_table("results/itemsets")), read_table("results/rules")) == (2, [])


def test_levels_merge_only_where_each_implies_the_other(mine, read_table):
    entry = mine(["AB"] * 10 + ["A"] + ["CD"] * 10 + ["C"] * 10, "merge: true")
    assert entry.facts["merge"]["saved"] == 1
    singles = sorted(
        row["items"][0] for row in read_table("results/itemsets") if len(row["items"]) == 1
    )
    assert singles[1:] == ["C", "D"]
    assert {"A", "B"} <= set(singles[0])


def test_a_hierarchy_is_not_restated_and_segments_stand_apart(mine, read_table):
    group = {"A": "x", "B": "x", "C": "y"}
    mine(
        ["AC", "BC", "AB", "C"] * 2,
        "hierarchy: [kind], by: store",
        kind=lambda t: t["item"].map(group),
        store=lambda t: t["basket"] % 2,
    )
    rules = read_table("results/rules")
    assert not any(
        {f"item={item}", f"kind={kind}"} <= {*rule["antecedent"], rule["consequent"]}
        for rule in rules
        for item, kind in group.items()
    )
    across = {
        rule["segment"]: rule["confidence"]
        for rule in rules
        if (rule["antecedent"], rule["consequent"]) == (["kind=x"], "kind=y")
    }
    assert across == {"0": 0.5, "1": 1.0}


def test_a_basket_is_as_large_as_its_own_items_and_strays_are_named(mine):
    entry = mine(
        ["AB", "AB", "ABC", "D"],
        "hierarchy: [kind], max_basket_size: 2",
        kind=lambda t: t["item"].str.lower(),
        basket=lambda t: t["basket"].where(t["item"] != "D"),
    )
    assert entry.facts["baskets"] == 2
    assert entry.warnings == ["some lines have no basket, and were not mined"]


def test_nothing_is_recommended_that_was_bought_in_another_segment(mine, read_table):
    mine(
        ["AB"] * 30 + ["CD"] * 30 + ["A", "A", "B", "A"],
        "by: store, recommend: {to: who}",
        store=lambda t: (t["basket"] == 62).map({True: "south", False: "north"}),
        who=lambda t: t["basket"].replace({61: 60, 62: 60}),
    )
    found = [(row["who"], row["recommendation"]) for row in read_table("results/recommendations")]
    assert found == [(63, "B")]


def test_a_rule_whose_items_stopped_selling_has_no_verdict(tmp_path, run_project, read_table):
    lines = [(at, item, "2024-01-01") for at in range(9) for item in "AB"] + [
        (9, "C", "2024-06-01")
    ]
    pd.DataFrame(lines, columns=["basket", "item", "day"]).to_csv(
        tmp_path / "lines.csv", index=False
    )
    run_project(PROJECT % "", overrides={"tables.lines.time": "day"})
    assert [rule["holds_later"] for rule in read_table("results/rules")] == [None, None]


def test_holders_and_recommendations(mine, read_table):
    mine(["AB"] * 30 + ["CD"] * 30 + ["A"], "recommend: {count: 1}, holders: {rules: [[A, B]]}")
    assert sorted(row["basket"] for row in read_table("results/holders")) == list(range(30))
    assert [
        (row["basket"], row["recommendation"]) for row in read_table("results/recommendations")
    ] == [(60, "B")]
    with pytest.raises(DataRefused, match="no basket holds 'Z'"):
        mine(["AB"] * 70, "holders: {rules: [[A, Z]]}")


@pytest.mark.servers
def test_the_report_leads_to_the_explorer(tmp_path, mine, browser):
    mine([[HOSTILE, "Fish & Chips"]] * 30 + [["tea", "milk"]] * 50 + [["tea", HOSTILE], ["bread"]])
    page, errors = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((tmp_path / "workspace/reports/index.html").as_uri())
    page.click("text=Explore the rules")
    page.click("#with a >> text=Fish & Chips")
    assert page.locator("#with td.consequent").all_inner_texts() == [HOSTILE]
    assert (errors, page.locator("img").count()) == ([], 0)


def test_a_mistyped_year_moves_neither_the_offers_nor_the_later_quarter(
    tmp_path, run_project, read_table
):
    days = [*pd.date_range("2024-01-01", "2024-02-10").repeat(10), "2042-02-01", "1900-01-01"]
    lines = pd.DataFrame({"day": pd.to_datetime(days).date})
    lines = lines.assign(who=lines.index, item=[f"item {at % 4}" for at in lines.index])
    lines.to_csv(tmp_path / "lines.csv", index=False)
    overrides = {"tables.lines.time": "day", "baskets.basket": ["who", "day"]}
    entry = run_project(PROJECT % "recommend: {to: who}", overrides=overrides)["mine"]
    assert len(read_table("results/recommendations")) == 3 * 412
    assert (entry.facts["baskets"], entry.facts["later_from"]) == (412, "2024-01-31")
    assert entry.facts["offers"]["start"] == "2024-02-11"
    assert "from 2024-01-01 to 2024-02-10" in entry.warnings[0]


def test_a_standing_order_does_not_lead_the_findings(mine):
    """One customer orders AB. CD has ten, and as many baskets again without a name."""
    entry = mine(
        ["AB"] * 20 + ["CD"] * 20 + ["CE", "DF"] * 5 + ["EF"] * 50,
        "recommend: {to: who}",
        who=lambda t: t["basket"].clip(lower=19).mask(t["basket"].between(20, 29)),
    )
    buyers = [
        ("".join(sorted([*rule["antecedent"], rule["consequent"]])), rule.get("buyers"))
        for rule in entry.facts["findings"]
    ]
    assert buyers == [("CD", 20), ("EF", 50), ("AB", 1)]


def test_a_rule_of_every_segment_is_told_once(mine):
    entry = mine(
        ["AB"] * 60 + ["CD"] * 120, "by: store", store=lambda t: (t["basket"] % 3 == 0).astype(int)
    )
    assert [rule["segment"] for rule in entry.facts["findings"]] == ["0", "0"]
    assert " in store 0 (lift 3.0" in entry.summary[1]
