"""Which columns identify people. No Spark."""

import pytest

from basketlift.features.guard.personal import personal_evidence

N = range(10, 40)
FIRST = ["Maria", "John", "Wei", "Thandiwe", "Oluwaseun", "Sven"]
LAST = ["Okafor", "Smith", "Virtanen", "O'Neill", "Dlamini"]
RARE = [f"{a}{b}" for a in ("Tha", "Olu", "Kei", "Zor") for b in ("ndi", "wase", "lani")]
# The card schemes' published test numbers.
CARDS = ["4111 1111 1111 1111", "5555555555554444", "378282246310005", "6011111111111117"]


@pytest.mark.parametrize(
    ("values", "what"),
    [
        ([f"{first} {last}" for first in FIRST for last in LAST], "names"),
        ([f"user{n}@example.org" for n in N], "e-mail"),
        ([f"+44 20 7946 00{n}" for n in N], "phone"),
        ([f"(212) 555-01{n}" for n in N], "phone"),
        ([f"1 (11) 500 555-01{n}" for n in N], "phone"),
        ([f"192.0.2.{n}" for n in N], "IP"),
        ([f"2001:db8::{n}" for n in N], "IP"),
        ([f"{n} Elm Street, Leeds" for n in N], "street"),
        ([f"Hauptstraße {n}" for n in N], "street"),
        ([f"000-12-34{n}" for n in N], "national"),
        ([str(1_598_200_476 + 7919 * n) for n in N], "phone"),
        (CARDS, "card"),
    ],
)
def test_by_value_under_any_name(values, what):
    evidence = personal_evidence(["x7"], ["t"], [*values, None])
    assert what in evidence
    assert not any(value in evidence for value in values)


@pytest.mark.parametrize(
    ("name", "table", "values"),
    [
        ("surname", "t", RARE),
        ("middle_name", "t", list("ABCD")),
        ("name", "customers", RARE),
        ("mobile_no", "t", [f"21255501{n}" for n in N]),
        ("address_line2", "t", ["# 21", "Flat 3", *[None] * 50]),
        ("street", "t", [f"{name} Road" for name in RARE]),
        ("passport_number", "t", [f"X00000{n}" for n in N]),
    ],
)
def test_by_name(name, table, values):
    assert "by its name" in personal_evidence([name], [table], values)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("name", RARE),
        ("product_name", [f"{first}'s Sauce" for first in FIRST] + [f"Anna {x}" for x in RARE]),
        ("english_country_region_name", RARE),
        ("product_family_name", ["Bikes", "Helmets", "Socks"]),
        ("city", ["Charlotte", "Sofia", "Victoria", *RARE]),
        ("email", ["yes", "no", "unknown"]),
        ("phone", ["iPhone 15", "Pixel 8", "Galaxy S24"]),
        ("address", [str(n) for n in N]),
        ("address", ["urban", "suburban", "rural"]),
        ("email_opens", [str(n) for n in N]),
        ("postal_code", [f"902{n}-1234" for n in N]),
        ("app_version", [f"1.2.3.{n}" for n in N]),
        ("barcode", [f"40063813339{n}" for n in N]),
        ("size", [f"{n} oz dr pepper" for n in N]),
        ("balance", [f"-12345678.{n}" for n in N]),
        ("born", [f"19{n}-01-15" for n in N]),
    ],
)
def test_plain_attributes_are_not_personal(name, values):
    assert personal_evidence([name], ["products"], values) is None
