import pytest
from hypothesis import given
from hypothesis import strategies as st

from basketlift.campaigns.results import Audience
from basketlift.campaigns.sizes import sizes_of
from basketlift.errors import ProjectError
from basketlift.project.campaigns import Campaign
from basketlift.project.loading import load_project


def among(eligible, paying=0):
    passed_over = dict.fromkeys(("suppressed", "resting", "filtered", "put_off"), 0)
    return Audience(scored=eligible, eligible=eligible, paying=paying, **passed_over)


@pytest.mark.parametrize(
    ("settings", "audience", "cost", "expected"),
    [
        ({"contacts": 900}, among(5000), 0, (900, 100)),
        ({"contacts": 1500}, among(5000), 0, (1500, 167)),
        ({"contacts": 1500}, among(1000), 0, (900, 100)),
        ({"contacts": 2}, among(1000), 0, (2, 1)),
        ({"contacts": 50, "control": 0}, among(1000), 0, (50, 0)),
        ({"contacts": 50, "control": 0.8}, among(1000), 0, (50, 200)),
        ({"budget": 0.3, "control": 0}, among(1000), 0.1, (3, 0)),
        ({"budget": 99.99, "control": 0.5}, among(1000), 4, (24, 24)),
        ({"budget": 3}, among(1000), 4, (0, 0)),
        ({"share": 0.29, "control": 0}, among(100), 0, (29, 0)),
        ({"share": 1}, among(100), 0, (90, 10)),
        ({}, among(1000, paying=200), 1, (180, 20)),
        ({}, among(1000, paying=1), 1, (1, 0)),
        ({}, among(1000), 1, (0, 0)),
    ],
)
def test_sizes(settings, audience, cost, expected):
    assert sizes_of(Campaign(**settings), audience, cost) == expected


@given(st.integers(1, 10**6), st.integers(1, 500), st.integers(0, 3000), st.integers(0, 95))
def test_no_budget_or_audience_is_exceeded(cents, cost, eligible, percent):
    settings = Campaign(budget=cents / 100, control=percent / 100)
    contacts, controls = sizes_of(settings, among(eligible), cost / 100)
    assert contacts * cost <= cents
    assert contacts + controls <= eligible
    assert (contacts + 1) * cost > cents or contacts + controls == eligible
    assert abs(controls - (contacts + controls) * percent / 100) <= 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("campaign: {contacts: 5, share: 0.1}", "at most one"),
        ("campaign: {budget: 100}", "contact_cost"),
        ("campaign: {suppress: opted_out}", "no table 'opted_out'"),
        ("campaign: {carry: {people: name}}", "no table 'people'"),
        ("profit: {contact_cost: 1, response_value: people.margin}", "no table 'people'"),
        ("profit: {contact_cost: 1, response_value: 2 * x}", "a number, a column"),
        ("profit: {contact_cost: 1, response_value: -2}", "more than 0"),
    ],
)
def test_mistakes_in_the_settings(write_project, settings, message):
    start = "name: n\ntables: {t: {source: t.csv}}\ntarget: {table: t, column: y}\n"
    with pytest.raises(ProjectError, match=message):
        load_project(write_project(start + settings))
