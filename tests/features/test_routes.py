"""The ways that `auto` finds from tables to the entity, in marts of several fields."""

from basketlift.features.auto.routes import Routes
from basketlift.project.model import Project

DATED = {"cutoff": "day", "until": "28d"}


def routes(target, **tables):
    """Each table is its columns, with a star on dates, and then its settings."""
    schemas = {
        name: {c.strip("*"): "date" if "*" in c else "int" for c in columns.split()}
        for name, (columns, _) in tables.items()
    }
    settings = {name: {"source": "x.csv"} | own for name, (_, own) in tables.items()}
    return Routes(Project(name="n", tables=settings, target=target), schemas.get)


def ways(found):
    return {(route.table, *route.via, route.entity) for route in found.events()}


def asking(events, entity):
    return {"events": events, "entity": entity, "horizon": "28d", "any": "true"}


def test_posts_reach_their_authors_in_every_role():
    found = routes(
        asking("posts", "owner_id"),
        users=("id joined*", {"key": "id"}),
        posts=(
            "id owner_id at* joined*",
            {"key": "id", "time": "at", "lookup": {"users": "owner_id"}},
        ),
        comments=("id post_id user_id at*", {"key": "id", "time": "at"}),
        votes=("id comment_id at*", {"key": "id", "time": "at"}),
        tags=("id label", {"key": "id"}),
    )
    assert ways(found) == {
        ("posts", "owner_id"),
        ("comments", "user_id"),
        ("comments", "posts", "owner_id"),
        ("votes", "comments", "user_id"),
        ("votes", "comments", "posts", "owner_id"),
    }
    assert found.attributes() == [("users", ("owner_id",), ())]


def test_a_role_is_found_by_its_name_unless_it_is_given_later():
    found = routes(
        asking("posts", "owner_user_id"),
        users=("id", {"key": "id"}),
        posts=("last_editor_user_id owner_user_id at*", {"time": "at"}),
        badges=("user_id at*", {"time": "at"}),
    )
    assert ways(found) == {("posts", "owner_user_id"), ("badges", "user_id")}


def test_results_are_dated_by_their_race_and_attributes_follow_keys():
    found = routes(
        {"table": "entries", "column": "won", "entity": "driver_id"} | DATED,
        entries=("driver_id day* won team_id", {}),
        races=("race_id held*", {"key": "race_id", "time": "held"}),
        results=("result_id race_id driver_id points", {"key": "result_id"}),
        drivers=("driver_id country_id", {"key": "driver_id"}),
        countries=("country_id size", {"key": "country_id"}),
        teams=("team_id budget", {"key": "team_id"}),
    )
    assert ways(found) == {("results", "races", "driver_id")}
    assert found.dating_tables() == ["races"]
    assert set(found.attributes()) == {
        ("drivers", ("driver_id",), ()),
        ("teams", ("team_id",), ()),
        ("countries", ("driver_id",), ("drivers",)),
    }


def test_rows_that_may_have_come_later_are_not_dated_by_their_parent():
    found = routes(
        asking("stays", "patient_id"),
        patients=("patient_id registered*", {"key": "patient_id", "time": "registered"}),
        stays=("stay_id patient_id admitted*", {"key": "stay_id", "time": "admitted"}),
        wards=("stay_id ward", {}),
        bills=("stay_id sent* amount", {}),
        allergies=("patient_id allergy", {}),
        summaries=("stay_id died", {"key": "stay_id"}),
        discharges=("stay_id place", {}),
    )
    assert ways(found) == {("stays", "patient_id"), ("wards", "stays", "patient_id")}


def test_a_loan_reaches_the_transfers_of_its_account():
    found = routes(
        {"table": "loans", "column": "bad", "entity": "loan_id"} | DATED,
        loans=("loan_id account_id day* bad", {"key": "loan_id"}),
        transfers=("account_id at* amount", {"time": "at"}),
    )
    assert ways(found) == {("transfers", "loans", "loan_id")}


def test_pairs_that_were_made_on_dates_of_their_own_are_no_bridge():
    def by(pairs):
        return routes(
            asking("visits", "client_id"),
            visits=("client_id at*", {"time": "at"}),
            transfers=("account_id at*", {"time": "at"}),
            holders=(pairs, {}),
        )

    assert ("transfers", "holders", "client_id") in ways(by("client_id account_id"))
    assert ways(by("client_id account_id added*")) == {("visits", "client_id")}


def test_undated_examples_see_no_dated_events():
    found = routes(
        {"table": "clients", "column": "left", "entity": "client_id"},
        clients=("client_id left", {"key": "client_id"}),
        products=("client_id product", {}),
        calls=("client_id at*", {"time": "at"}),
    )
    assert ways(found) == {("products", "client_id")}


def test_lines_leave_their_orders_columns_to_it_but_payments_keep_their_loans():
    of_clients = {"time": "at", "lookup": {"clients": "client_id"}}
    found = routes(
        asking("lines", "client_id"),
        clients=("client_id city", {"key": "client_id"}),
        goods=("good_id weight", {"key": "good_id"}),
        orders=(
            "order_id client_id at* freight city clients_city",
            {"key": "order_id"} | of_clients,
        ),
        lines=(
            "order_id good_id client_id at* freight city clients_city weight",
            {"time": "at", "lookup": {"orders": "order_id", "goods": "good_id"}},
        ),
        loans=("loan_id client_id at* amount city", {"key": "loan_id"} | of_clients),
        payments=(
            "loan_id paid* amount client_id at* loans_amount city",
            {"time": "paid", "lookup": {"loans": "loan_id"}},
        ),
    )
    elsewhere = {route.table: found.told_elsewhere(route) for route in found.events()}
    assert elsewhere["lines"] == {"client_id", "at", "freight", "city", "clients_city"}
    assert elsewhere["orders"] == {"clients_city"}
    assert elsewhere["payments"] == {"city"}
    assert (found.headers("lines"), found.headers("payments")) == (["orders"], ["loans"])


def test_the_outcome_that_a_lookup_brings_is_no_column_of_the_events():
    found = routes(
        {"table": "loans", "column": "bad", "entity": "client_id"} | DATED,
        loans=("loan_id client_id day* bad", {"key": "loan_id"}),
        fees=("loan_id at* client_id day* bad", {"time": "at", "lookup": {"loans": "loan_id"}}),
    )
    assert [found.told_elsewhere(route) for route in found.events()] == [{"bad"}]


def test_a_table_of_the_same_season_is_told_once():
    season = {"key": ["player_id", "year_id"], "time": "at"}
    found = routes(
        asking("batting", "player_id"),
        games=("player_id year_id at* starts", season),
        batting=(
            "player_id year_id on* hits at* starts",
            {"time": "on", "lookup": {"games": ["player_id", "year_id"]}},
        ),
    )
    assert found.told_elsewhere(found.events()[0]) == {"at", "starts"}
