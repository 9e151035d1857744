"""AdventureWorks: will the list of likely bike buyers bear a second look?"""

import pandas as pd
import pytest

import basketlift

pytestmark = [pytest.mark.reference, pytest.mark.usefixtures("spark")]


def test_the_list_can_be_mailed(tmp_path, reference_data, read_table):
    entries = basketlift.run(
        reference_data.parent / "projects/bike-buyers.yaml",
        ["mart", "features", "train", "score", "segment"],
        overrides={"workspace": str(tmp_path / "workspace"), "segments": {"count": 4}},
    )

    def extract(name, *columns):
        return pd.read_parquet(reference_data / f"adventureworks/{name}.parquet", columns=columns)

    sales = extract("FactInternetSales", "CustomerKey", "ProductKey", "OrderDate")
    products = extract("DimProduct", "ProductKey", "ProductSubcategoryKey")
    kinds = extract("DimProductSubcategory", "ProductSubcategoryKey", "ProductCategoryKey")
    bikes = sales.merge(products).merge(kinds).query("ProductCategoryKey == 1")
    scores = pd.DataFrame(read_table("results/scores")).sort_values("rank")
    assert (~scores["customer_key"][:1500].isin(bikes["CustomerKey"])).sum() <= 15

    trained = entries["train"].facts
    assert "forward" in trained["validation"]
    personal = {"first_name", "last_name", "phone", "email_address", "address_line1"}
    assert not personal & set(read_table("results/scoring_rows")[0])
    assert "= 'Bikes' fell to 0" in " ".join(entries["score"].warnings)
    assert entries["segment"].facts["as_of"] == entries["score"].facts["as_of"]
    assert len(read_table("results/segments")) == sales["CustomerKey"].nunique()

    tested = pd.DataFrame(read_table("results/predictions"))
    campaign = tested[tested["cutoff"] == tested["cutoff"].max()]
    assert trained["test"]["profit"]["everyone"] == 750 * campaign["label"].sum() - 4 * len(
        campaign
    )
