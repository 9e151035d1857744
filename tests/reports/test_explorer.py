"""The explorer in Chromium. What it should show is taken from the rows of results/rules."""

import csv
import re
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest
from reports.shops import followed, for_explorer, grocer, lines_of, mined, table_of

from basketlift.reports.explorer.page import render_explorer

pytestmark = pytest.mark.servers

HOSTILE = [
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    "=SUM(A1:A9)",
    " @a",
    'say "cheese", & #item=1 + 100%',
    "two\nlines",
    "__proto__",
    "{{ project }} ${x} \\",
    "חלב 🥛",
    "W" * 300,
    "tea",
    "TEA",
]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(found=None, **options):
        file = tmp_path_factory.mktemp("explorer") / "rules.html"
        page = render_explorer("shop", found and for_explorer(found), **options)
        file.write_text(page, encoding="utf-8")
        return file

    return save


@pytest.fixture(scope="module")
def found():
    return mined(grocer(), min_count=3, max_length=3, min_confidence=0.05)


@pytest.fixture(scope="module")
def rules(found):
    return table_of(found)


@pytest.fixture(scope="module")
def shop(saved, found):
    return saved(found)


def view(**parts):
    return "#" + urlencode(parts)


def cells(page, column, ask="with"):
    return page.locator(f"#{ask} td.{column}").all_text_contents()


def listed(page, ask):
    return list(zip(cells(page, "antecedent", ask), cells(page, "consequent", ask), strict=True))


def account(page, ask="with"):
    return page.inner_text(f"#{ask} .account")


def downloaded(page):
    with page.expect_download() as download:
        page.click("text=Download CSV")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def sides(rule):
    return " + ".join(sorted(rule["antecedent"], key=str.lower)), rule["consequent"]


def is_solid(rule):
    return rule["q_value"] <= 0.05 and not rule["redundant"]


def with_item(rules, item):
    return [rule for rule in rules if item in rule["antecedent"]]


def to_item(rules, item):
    return [rule for rule in rules if item == rule["consequent"]]


@pytest.mark.parametrize("item", ["BEERS/ALES", "PASTA SAUCE"])
def test_an_item_has_all_the_rules_that_go_with_it_and_that_lead_to_it(visit, shop, rules, item):
    page = visit(shop)
    page.fill("#search", item.lower())
    for ask, expected in {"with": with_item(rules, item), "to": to_item(rules, item)}.items():
        page.click(f"#ask-{ask}")
        while page.is_visible("#more"):
            page.click("#more")
        assert sorted(listed(page, ask)) == sorted(map(sides, expected)) != []
        size, solid = len(expected), sum(map(is_solid, expected))
        assert account(page, ask) == f"Showing {size} of {size} rules ({solid} solid)."


def test_the_plain_rule_comes_before_its_stronger_variant(visit, shop):
    page = visit(shop, view(item="PASTA SAUCE", ask="to", rows=500))
    assert listed(page, "to")[0] == ("PASTA", "PASTA SAUCE")
    assert ("CHEESE + PASTA", "PASTA SAUCE") in listed(page, "to")
    assert ("PASTA", "PASTA SAUCE") in listed(visit(shop), "with")


def test_the_figures_are_those_of_the_baskets_and_explain_themselves(visit, shop):
    baskets = grocer().groupby("key")["item"].agg(set)
    pasta, sauce = (baskets.map(lambda items, i=i: i in items) for i in ("PASTA", "PASTA SAUCE"))
    often, lift = f"{sauce[pasta].mean():.0%}", f"{sauce[pasta].mean() / sauce.mean():.2f}×"
    page = visit(shop, view(item="PASTA"))
    assert f"In {pasta.sum()} of {len(baskets):,} baskets" in page.inner_text("#about")
    first = [
        cells(page, name)[0] for name in ("confidence", "lift", "count", "holds_later", "verdict")
    ]
    assert first == [often, lift, str(sauce[pasta].sum()), "yes", "Solid"]
    sentence = f"Of the baskets with PASTA, {often} also hold PASTA SAUCE. That is {lift} the usual"
    assert page.inner_text("#with .reading").startswith(sentence)
    titles = page.locator("#with th:not(.side) button").all_inner_texts()
    explained = page.locator("#meanings dt").all_inner_texts()
    assert [term.rsplit(" ", 1)[0] for term in explained] == titles


def test_filters_say_what_they_hide(visit, shop, rules):
    page, own = visit(shop, view(item="BEERS/ALES")), with_item(rules, "BEERS/ALES")
    page.fill("[name=confidence]", "35")
    page.fill("[name=other]", "staple")
    kept = [rule for rule in own if rule["confidence"] >= 0.35 and "staple" in str(sides(rule))]
    assert (
        f"of {len(kept)} rules (0 solid). The filters hide {len(own) - len(kept)} more."
        in account(page)
    )
    page.click("text=Clear filters")
    page.check("[name=solid]")
    assert account(page) == f"The filters hide {len(own)}, which is all."


def test_an_item_without_rules_and_an_unknown_one_are_explained(visit, shop):
    page = visit(shop, view(item="ICE"))
    assert "In 40 of 3,041 baskets (1.3%), with 0 rules" in page.inner_text("#about")
    assert "at least 3 baskets" in account(page)
    page.fill("#search", "TRUFFLE")
    assert re.search("No item has such a name.*too rare.*1 item", page.inner_text("#about"))
    assert "sequences:" in page.inner_text("#after")


def test_a_page_with_no_rule_at_all(visit, saved):
    page = visit(saved(mined(lines_of(["A", "B"]), min_count=2)))
    assert account(page).startswith("No rule.")
    assert page.is_disabled("#download")


def test_a_full_page_loses_no_item_and_states_each_cut(visit, saved, found, rules):
    page = visit(saved(found, room=100))
    rest = f"the other {len(rules) - 100:,} are in results/rules"
    assert f"holds 100 of {len(rules):,} rules; {rest}" in account(page)
    held = downloaded(page)
    assert rest in held[0]["note"]
    assert {row["consequent"] for row in held} == {rule["consequent"] for rule in rules}
    for item in {item for rule in rules for item in rule["antecedent"]}:
        page.fill("#search", item)
        own = sum(item in row["antecedent"].split(" + ") for row in held)
        total = len(with_item(rules, item))
        assert own > 0
        assert f"holds {own} of {total} rules; the other {total - own} are in" in account(page)


def test_the_weakest_of_100_000_items_is_reached(visit, saved):
    pairs = np.repeat(np.arange(100_000).reshape(-1, 2), 2, axis=0)
    items = np.append(pairs, [99_998, 99_999] + [99_998] * 5)
    keys = np.append(np.arange(pairs.size + 2) // 2, -np.arange(1, 6))
    lines = pd.DataFrame({"key": keys, "item": np.char.add("sku ", items.astype(str))})
    file = saved(mined(lines, min_count=2), room=20_000)
    page = visit(file)
    assert "12 of 100,000" in page.inner_text("#about")
    page.fill("#search", "99998")
    page.keyboard.press("Enter")
    assert listed(page, "with") == [("sku 99998", "sku 99999")]
    assert file.stat().st_size < 10e6


def test_the_charts_say_what_they_draw(visit, shop, rules):
    page = visit(shop, view(sort="count"))
    assert len(rules) > 3000
    assert f"each of {len(rules):,} rules" in page.inner_text("#plot figcaption")
    assert re.search(rf"first \d+ of {len(rules):,} rules", page.inner_text("#network figcaption"))
    # The commonest rule is the last in this order, and its dot the furthest to the right.
    most = max(rule["count"] for rule in rules)
    page.locator("#plot svg").scroll_into_view_if_needed()
    dots = re.findall(
        r"M(\d+) (\d+)",
        "".join(
            page.locator("#plot .dots").evaluate_all(
                "all => all.map(path => path.getAttribute('d'))"
            )
        ),
    )
    x, y = max((int(x), int(y)) for x, y in dots)
    scale = page.locator("#plot svg").bounding_box()["width"] / 520
    page.hover("#plot svg", position={"x": x * scale, "y": y * scale})
    pointed = tuple(page.locator("#plot .pointed bdi").all_inner_texts())
    assert pointed in [sides(rule) for rule in rules if rule["count"] == most]


def everything(page):
    controls = "all => all.map(each => each.type === 'checkbox' ? each.checked : each.value)"
    return page.locator("form [name]").evaluate_all(controls), page.inner_text("main")


def test_back_forward_reload_and_links_keep_controls_and_table_in_step(visit, shop):
    page = visit(shop)
    seen = [everything(page)]
    for step in (
        lambda: page.locator("#search").press_sequentially("PASTA SAUCE"),
        lambda: page.click("#ask-to"),
        lambda: page.locator("[name=lift]").press_sequentially("1.02"),
        lambda: page.check("[name=simple]"),
        lambda: page.click("#sort-to-count"),
        lambda: page.click("#to td a"),
    ):
        step()
        assert everything(page) not in seen
        seen.append(everything(page))
    for expected in reversed(seen[:-1]):
        page.go_back()
        assert everything(page) == expected
    for expected in seen[1:-1]:
        page.go_forward()
        assert everything(page) == expected
    counts = [int(count) for count in cells(page, "count", "to")]
    assert counts == sorted(counts, reverse=True) != counts[::-1]

    shop.with_name("index.html").write_text("The report")
    page.click("header >> text=Report")
    page.go_back()
    assert everything(page) == seen[-2]
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("text=Copy link")
    page.wait_for_selector("text=Link copied")
    link = page.evaluate("navigator.clipboard.readText()")
    assert everything(visit(shop, link[link.index("#") :])) == seen[-2]


def test_a_mangled_link_still_opens(visit, shop, rules):
    page = visit(shop, "#ask=constructor&sort=-__proto__&rows=-1&lift=x&segment=9&items=NaN&%=%")
    assert account(page).startswith(f"Showing 12 of {len(rules):,} rules")


def test_the_file_has_every_rule_of_the_view_with_its_figures(visit, shop, rules):
    rows = downloaded(visit(shop, view(item="CHEESE", count=10)))
    own = with_item(rules, "CHEESE") + to_item(rules, "CHEESE")
    expected = {sides(rule): rule for rule in own if rule["count"] >= 10}
    assert len(rows) == len(expected) > 100
    assert "seen at least 10 times" in rows[0]["note"]
    for row in rows:
        rule = expected[row["antecedent"], row["consequent"]]
        for name in ("count", "support", "confidence", "lift", "adjusted_lift", "q_value"):
            assert float(row[name]) == pytest.approx(rule[name], rel=1e-5)
        assert (row["verdict"] == "Solid") == is_solid(rule)


@pytest.fixture(scope="module")
def hostile(saved):
    lines = lines_of([[name, "milk"] for name in HOSTILE] * 3)
    lines = lines.assign(segment=HOSTILE[0], later=True)
    histories = [{0: ["milk"], 1: [name]} for name in HOSTILE]
    settings = {"min_count": 1, "min_confidence": 0}
    return saved(mined(lines, **settings), sequences=followed(histories, max_gap="9d", **settings))


def test_names_stay_text_on_the_page_in_links_and_in_spreadsheets(visit, hostile):
    page = visit(hostile, view(item="milk", segment=HOSTILE[0]))
    assert sorted(cells(page, "consequent")) == sorted(HOSTILE)
    for at, name in enumerate(cells(page, "consequent")):
        page.click(f"#with td a >> nth={at}")
        assert listed(page, "with") == [(name, "milk")]
        page.go_back()
    assert sorted(cells(page, "consequent", "after")) == sorted(HOSTILE)
    assert "Not applied to this list: store" in account(page, "after")
    assert page.locator("img").count() == 0
    written = {row["consequent"] for row in downloaded(page)} - {"milk"}
    assert written == {f"'{name}" if name in ("=SUM(A1:A9)", " @a") else name for name in HOSTILE}


@pytest.mark.parametrize(("media", "width"), [("screen", 320), ("screen", 840), ("print", 680)])
def test_a_phone_and_paper_show_every_figure(visit, shop, hostile, media, width):
    page = visit(hostile, viewport={"width": width, "height": 700})
    page.emulate_media(media=media)
    for file, item in ((hostile, "milk"), (hostile, "W" * 300), (shop, "PASTA")):
        page.goto(file.as_uri() + view(item=item, count=3))
        boxes = page.locator("td").evaluate_all(
            "all => all.map(cell => [cell.getBoundingClientRect(), cell.scrollWidth])"
        )
        assert len(boxes) > 10
        assert all(0 < needs <= box["width"] + 1 and box["right"] <= width for box, needs in boxes)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        label = "cell => getComputedStyle(cell, '::before').content"
        has_labels = page.locator("td.confidence").first.evaluate(label) == '"How often"'
        assert has_labels != page.is_visible("#with thead")
        assert page.is_visible("text=seen at least 3 times")
        assert page.is_visible("#search") == (media == "screen")


def test_the_keyboard_alone_will_do(visit, shop):
    page = visit(shop)

    def press_on(selector):
        for _ in range(60):
            if page.locator(f"{selector}:focus").count():
                return page.keyboard.press("Enter")
            page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {selector}")

    press_on("#search")
    page.keyboard.type("sauce\n")
    assert page.inner_text("h1:focus") == "PASTA SAUCE"
    press_on("#ask-to")
    press_on("#sort-to-confidence")
    page.keyboard.press("Enter")
    assert page.get_attribute("#to th.confidence", "aria-sort") == "ascending"
    partner = page.inner_text("#to td a")
    press_on("#to td a")
    assert page.inner_text("h1:focus") == partner


def test_segments_stand_apart_and_a_filter_includes_its_limit(visit, saved):
    lines = lines_of(["AB"] * 28 + ["A"] * 12 + ["AC"] * 5 + ["D"] * 5)
    lines["segment"] = np.where(lines["key"] < 40, "north", "south")
    page = visit(saved(mined(lines, min_count=2)), view(item="A", sort="segment", confidence=70))
    assert cells(page, "segment") == ["north", "south"]
    assert cells(page, "confidence") == ["70%", "100%"]
    page.get_by_label(re.compile("^store")).select_option("south")
    assert (listed(page, "with"), account(page)) == ([("A", "C")], "Showing 1 of 1 rule (0 solid).")
    assert "In 5 of 10 baskets" in page.inner_text("#about")


def test_a_hierarchy_is_walked_up_and_down(visit, saved):
    lines = lines_of([["brie", "wine"]] * 9 + [["feta", "beer"]] * 9)
    lines["aisle"] = lines["item"].map({"brie": "dairy", "feta": "dairy"}).fillna("drink")
    page = visit(saved(mined(lines, ["item", "aisle"], min_count=2, max_length=2)))
    page.fill("#search", "brie")
    assert set(cells(page, "consequent")) == {"item wine", "aisle drink"}
    page.select_option("[name=level]", "aisle")
    assert cells(page, "consequent") == ["aisle drink"]
    page.click(".directory:has-text('Part of') a")
    assert page.inner_text("h1") == "aisle dairy"
    held = page.locator(".directory:has-text('Holds') bdi").all_inner_texts()
    assert held == ["brie", "feta"]


# Of ten who buy a printer, six come back for ink within 30 days, and four of them once more.
HISTORIES = [
    *[{0: ["printer", "paper"], 14: ["ink"], 40: ["ink"]}] * 4,
    *[{0: ["printer"], 20: ["ink"]}] * 2,
    *[{0: ["printer"], 90: ["ink"]}] * 4,
    *[{0: ["tea"]}] * 10,
]


def test_what_follows_an_item_stands_beside_what_goes_with_it(visit, saved):
    baskets = [items for history in HISTORIES for items in history.values()]
    sequences = followed(HISTORIES, min_count=2, max_gap="30d")
    page = visit(saved(mined(lines_of(baskets), min_count=2), sequences=sequences))
    page.fill("#search", "printer")
    assert listed(page, "with") == [("printer", "paper")]
    assert sorted(listed(page, "after")) == [
        (first, "ink")
        for first in (
            "paper + printer",
            "paper + printer, then ink",
            "printer",
            "printer, then ink",
        )
    ]
    sentence = "who had printer, 60% went on to ink within 30 days, typically 14 days later."
    assert sentence in page.inner_text("#after .reading")
    assert "max_gap: 30d" in account(page, "before")
    rows = {(row["antecedent"], row["consequent"]): row for row in downloaded(page)}
    assert [rows[rule]["median_days"] for rule in [("printer", "ink"), ("printer", "paper")]] == [
        "14",
        "",
    ]
    # Three beginnings, each with or without ink, and ink alone. One that has ink twice counts once.
    page.click("#after td a >> text=ink")
    assert "10 of 20 customers (50%), with 7 rules over time" in page.inner_text("#about")
    assert (len(listed(page, "after")), len(listed(page, "before"))) == (4, 7)


def test_sequences_alone_and_without_dates(visit, saved):
    page = visit(saved(sequences=followed(HISTORIES, "number", min_count=5)))
    assert (listed(page, "after"), cells(page, "median_delay", "after")) == (
        [("printer", "ink")],
        ["20"],
    )
    assert "Typical wait" not in page.inner_text("main")
    assert "baskets:" in page.inner_text("#with")


def test_the_same_name_in_another_column_is_another_item(visit, saved):
    sequences = followed([{0: ["1"], 1: ["2"]}] * 2, item="aisle", min_count=2)
    page = visit(saved(mined(lines_of(["12"] * 2), min_count=2), sequences=sequences))
    page.fill("#search", "aisle=1")
    assert (listed(page, "with"), listed(page, "after")) == ([], [("aisle 1", "aisle 2")])
