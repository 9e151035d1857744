"""Every section of a shop's report in Chromium. Its figures are worked out from the extracts."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import shop
from deltalake import DeltaTable
from reports.reading import (
    DESK,
    PAPER,
    PHONE,
    missed_by_keyboard,
    numbers,
    off_the_edge,
    raw_numbers,
    shown_table,
    unfold,
    unprinted,
)
from sklearn.metrics import roc_auc_score

import basketlift

pytestmark = [pytest.mark.servers, pytest.mark.early]

PROJECT = """
name: shop
tables:
  customers:
    source: customers.csv
    key: customer
    columns: {wealth: decimal}
    where: region != 'Nowhere'
  sales:
    source: sales-*.csv
    time: at
    lookup: {customers: buyer}
    checks: {paid: amount > 0}
baskets: {table: sales, basket: basket, item: item, min_count: 5, max_length: 2}
sequences: {table: sales, entity: customer, item: item, min_count: 30, max_length: 2, max_gap: 3d}
target:
  events: sales
  entity: customer
  cutoffs: {from: 2024-02-01, to: -14d, every: 14d}
  active: 56d
  horizon: 14d
  any: item = 'tea'
features:
  history: {rollup: sales, values: amount, windows: 28d, statistics: [count, sum, recency]}
  profile: {lookup: customers, columns: [wealth, region]}
validation: {folds: 2, ladder: false}
models: {logistic: {penalty: 1}, tree: {max_depth: 3}}
profit: {contact_cost: 2000, response_value: 20000}
campaign: {contacts: 100, control: 0.3}
segments: {count: 3, columns: [history_count_28d, history_recency, wealth]}
forecast: {table: sales, value: amount, every: 7d, horizon: 2}
monitor: {max_psi: 100, max_drop: 1}
explore:
  pivots:
    spend_by_aisle: {table: sales, rows: item, columns: aisle, value: sum(amount)}
    wealth: {table: customers, rows: region, value: avg(wealth)}
"""
OTHER_QUESTIONS = {
    "classes": {"column": "region"},
    "number": {"column": "wealth"},
    "uplift": {"column": "came", "uplift": {"column": "sent", "control": "nothing"}},
}
MAY, LATER = "2024-05-09", "2024-05-24"
HOSTILE = "<b>Tea & 'co'</b>"
PAGES = ["index", "explore", "campaign-spring", *OTHER_QUESTIONS]


def extracts():
    random, ids = np.random.default_rng(0), np.arange(1, 501)
    kind, sent = ids % 3, random.random(len(ids)) < 0.5
    customers = pd.DataFrame({"customer": ids, "region": np.array(["North", "Ely", HOSTILE])[kind]})
    customers = customers.assign(
        wealth=random.integers(1, 4, len(ids)) * 1e6 + kind * 2e6,
        shoe=np.where(ids % 25, 30 + 5 * kind + ids % 7, 999),
        suffix=np.where(ids == 7, "Jr.", None),
        fax=None,
        sent=np.where(sent, "letter", "nothing"),
        came=random.random(len(ids)) < 0.1 + 0.7 * sent * (kind == 0),
    )
    customers.loc[ids > 495, "region"] = "Nowhere"
    sales = shop.sales(customers=len(ids), days=144)
    sales = sales.assign(aisle=sales.index % 22 + 1, buyer=sales["customer"].astype("Int64"))
    sales["amount"] *= np.where(sales["aisle"] == 22, 1e5, 1e3)
    sales.loc[100:136, "buyer"], sales.loc[200, "amount"] = None, 0
    return customers, sales


@pytest.fixture(scope="module")
def made(spark, tmp_path_factory, mlflow_database):
    folder, (customers, sales) = tmp_path_factory.mktemp("pages"), extracts()
    customers.to_csv(folder / "customers.csv", index=False)
    for part, rows in sales.groupby(sales["at"] >= MAY):
        rows.to_csv(folder / f"sales-{part:d}.csv", index=False)
    project, workspace = folder / "project.yaml", folder / "workspace"
    project.write_text(PROJECT)
    mlflow_database(workspace / "mlflow.db")
    basketlift.run(project, ["mart", "features", "train", "score"], as_of=MAY)
    basketlift.campaign(project, "spring", as_of=MAY)
    stages = ["mart", "explore", "mine", "score", "monitor", "segment", "forecast"]
    basketlift.run(project, stages, as_of=LATER)
    files = {name: workspace / f"reports/{name}.html" for name in PAGES}
    for name, target in OTHER_QUESTIONS.items():
        mlflow_database(folder / name / "mlflow.db")
        (folder / f"{name}.yaml").write_text(
            f"name: {name}\nworkspace: {name}\npromote: always\n"
            "tables: {customers: {source: customers.csv, key: customer, where: customer <= 495}}\n"
            "features: {own: {columns: [shoe]}}\nvalidation: {folds: 2, ladder: false}\n"
        )
        quick = {"target": {"table": "customers", **target}, "models": {"tree": {"max_depth": 3}}}
        basketlift.run(folder / f"{name}.yaml", ["mart", "features", "train"], overrides=quick)
        files[name] = folder / name / "reports/index.html"

    def table(name):
        return DeltaTable(workspace / name).to_pyarrow_dataset().to_table().to_pandas()

    paid = sales[sales["amount"] > 0]
    kept = customers[customers["region"] != "Nowhere"]
    return SimpleNamespace(files=files, table=table, read=len(sales), sales=paid, customers=kept)


def bought_tea(sales, day):
    """The customers who did in the fortnight from that day."""
    start = pd.Timestamp(day)
    within = sales["at"].between(start, start + pd.Timedelta(days=14), "left")
    return set(sales["customer"][within & (sales["item"] == "tea")])


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_whole_and_readable_on_paper_on_a_phone_and_at_a_desk(made, visit, name):
    page = visit(made.files[name], viewport=PAPER)
    page.emulate_media(media="print")
    assert (unprinted(page), off_the_edge(page), page.is_visible("nav")) == ([], [], False)
    page.emulate_media(media="screen")
    assert raw_numbers(page) == []
    for size in (PHONE, PAPER, DESK):
        page.set_viewport_size(size)
        assert off_the_edge(page) == []
    assert page.locator("h1").count() == 1
    assert page.locator("td b, img:not([alt])").count() == 0


@pytest.mark.parametrize(
    ("name", "size"), [("index", DESK), ("explore", PHONE)], ids=["desk", "phone"]
)
def test_the_keyboard_reaches_everything(made, visit, name, size):
    page = visit(made.files[name], viewport=size)
    assert missed_by_keyboard(page) == []
    links = page.locator("a[href^='#']").evaluate_all("(links) => links.map((a) => a.hash)")
    assert [link for link in links if page.locator(link).count() != 1] == []


def test_every_section_says_what_to_do_on_its_first_screen(made, visit):
    page = visit(made.files["index"], viewport=PHONE)
    sections = ["campaign", "train", "monitor", "segment", "mine", "features", "mart"]
    for section in sections:
        page.click(f"nav a[href='#{section}']")
        step = page.locator(f"#{section} .next").first.bounding_box()
        assert 0 < step["y"] < PHONE["height"] - step["height"], section


def test_the_campaigns_sheet_is_one_page(made, visit):
    printed = visit(made.files["campaign-spring"]).pdf(format="A4")
    assert printed.count(b"/Type /Page\n") == 1


def test_a_card_names_each_figure(made, visit):
    page = visit(made.files["index"], viewport=PHONE)
    labels = "(cells) => cells.map((cell) => getComputedStyle(cell, '::before').content)"
    found = page.locator("#mine tbody tr").first.locator("td").evaluate_all(labels)
    assert found[:3] == ['"Baskets with"', '"also hold"', '"How often"']


def test_the_marts_fates_and_lookups(made, visit):
    page = visit(made.files["index"])
    fates = shown_table(page, "#fates").drop(columns="From")
    assert numbers(fates.loc["sales"]) == [made.read, len(made.table("mart/sales")), 0, 1]
    assert numbers(fates.loc["customers"]) == [500, 495, 5, 0]
    assert len(made.table("rejects/sales")) == 1
    assert sum(numbers(shown_table(page, "#files")["Read"])) == made.read
    assert "rejects/sales" in page.inner_text("#mart .next")
    buyers = made.sales["buyer"]
    counts = [(buyers <= 495).sum(), buyers.isna().sum(), (buyers > 495).sum()]
    assert numbers(shown_table(page, "#lookups").loc["sales"][1:]) == counts
    assert min(counts) > 0


def test_realised_performance(made, visit):
    shown = shown_table(visit(made.files["index"]), "#realised").loc[MAY]
    scores = made.table("results/scores")
    scores = scores[scores["as_of"].astype(str) == MAY].set_index("customer")
    members = made.table("results/campaigns").set_index("customer")["arm"]
    # The controls stand in for the contacted.
    arms = members.reindex(scores.index)
    weights = arms.map({"contact": 0, "control": len(members) / (members == "control").sum()})
    weights, outcomes = weights.fillna(1), scores.index.isin(bought_tea(made.sales, MAY))
    stored = made.table("results/performance").iloc[0]
    auc = roc_auc_score(outcomes, scores["score"], sample_weight=weights)
    found = numbers(shown[["Examples", "AUC", "Mean outcome"]])
    assert found == pytest.approx(
        [len(scores), auc, np.average(outcomes, weights=weights)], abs=6e-4
    )
    assert numbers(shown[["AUC", "AUC promised"]]) == pytest.approx(
        list(stored[["auc", "promised"]]), abs=6e-4
    )
    assert numbers(shown[["Profit"]]) == pytest.approx([stored["profit"]], abs=0.5)


def test_segments_sizes_values_and_rates(made, visit):
    page, members = visit(made.files["index"]), made.table("results/segments")
    shown = shown_table(page, "#segment > .fitted")
    assert numbers(shown["Members"]) == list(members.groupby("segment").size())
    examples = made.table("results/examples").dropna(subset="label")
    latest = examples[examples["cutoff"] == examples["cutoff"].max()]
    sizes, rates = numbers(shown["Examples"]), numbers(shown["Response rate"])
    responded = latest["customer"].isin(bought_tea(made.sales, latest["cutoff"].max()))
    assert sum(sizes) == len(latest)
    assert np.average(rates, weights=sizes) == pytest.approx(100 * responded.mean(), abs=0.05)
    assert f"examples of {latest['cutoff'].max()}" in page.inner_text("#segment")

    counts = made.sales[made.sales["at"] >= pd.Timestamp(LATER) - pd.Timedelta(days=28)]
    members["count"] = members["customer"].map(counts.groupby("customer").size()).fillna(0)
    busiest = members.groupby("segment")["count"].median().idxmax()
    traits = shown_table(page, f"#segment-{busiest}")
    assert numbers(traits.loc["More sales in the last 28 days (median)"]) == [
        members["count"][members["segment"] == busiest].median(),
        members["count"].median(),
    ]


def test_the_profile_opens_with_its_problems_and_is_short(made, visit):
    page = visit(made.files["explore"], viewport=DESK)
    problems = " ".join(page.locator("#problems > ol > li").all_inner_texts())
    unmatched = (made.sales["buyer"] > 495).sum()
    for words in (
        f"buyer in sales: no match in customers, in {unmatched} of {len(made.sales):,} rows",
        f"gets nothing from customers, in 37 of {len(made.sales):,} rows",
        f"999 looks like a placeholder, in {(made.customers['shoe'] == 999).sum()} of 495 rows",
        'tables.customers.columns.shoe.missing: ["999"]',
        "fax in customers: wholly empty, in all 495 rows",
    ):
        assert words in problems
    assert page.locator("#problems > ol").bounding_box()["y"] < 300
    assert "any sales where item = 'tea' in the next 14 days" in page.inner_text("#fields")
    assert "rises with it" in page.inner_text("#fields tbody tr >> nth=0")
    assert page.evaluate("document.body.scrollHeight") < 4000
    page.click("#problems a >> text=shoe")
    assert page.is_visible("text=Jr. (1 row)")
    unfold(page)
    columns = shown_table(page, "#table-customers").rename(index=lambda text: text[:4])
    assert numbers(columns.loc[["suff", "shoe"], "Missing"]) == [494, 0]
    assert "1,000,000 to 7,000,000" in columns.loc["weal", "Values"]


def test_pivots(made, visit):
    page = visit(made.files["explore"], viewport=DESK)
    assert page.locator("#pivots h2").all_inner_texts() == ["Spend by aisle", "Wealth"]
    blocks = range(page.locator("#pivot-spend_by_aisle table").count())
    parts = [
        shown_table(page, f"#pivot-spend_by_aisle .fitted:nth-of-type({n + 1})") for n in blocks
    ]
    shown = pd.concat([*(part.drop(columns="Total") for part in parts), parts[0]["Total"]], axis=1)
    wanted = made.sales.pivot_table(
        "amount", "item", "aisle", "sum", margins=True, margins_name="Total"
    )
    wanted = wanted.rename(columns=str).map("{:,.0f}".format)
    assert list(shown.columns) == [*map(str, range(1, 23)), "Total"]
    assert shown.to_dict() == wanted.to_dict()
    assert page.get_attribute("#pivot-spend_by_aisle .largest", "data-title") == "22"
    means = made.customers.groupby("region")["wealth"].mean().sort_values(ascending=False)
    shown = shown_table(page, "#pivot-wealth")["All"]
    assert list(shown.index) == [*means.index, "All"]
    assert numbers(shown) == pytest.approx([*means, made.customers["wealth"].mean()], abs=0.5)
