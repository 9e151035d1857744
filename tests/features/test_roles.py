"""What the columns of an event table are taken for."""

import numpy as np

from basketlift.features.auto.profiles import Profile
from basketlift.features.auto.roles import roles_of
from basketlift.features.sweeps import DAY


def test_todays_stock_and_a_carrier_are_no_measurements_of_a_sale():
    random = np.random.default_rng(0)
    own, looked_up = ["quantity", "ship_via", "balance"], ["units_in_stock", "weight"]
    columns = {name: random.integers(1, 9, 500).astype(float) for name in own + looked_up}
    profile = Profile(random.integers(0, 50, 500), random.integers(0, 99, 500) * DAY, columns)
    roles = roles_of(profile, dict.fromkeys(columns, "number"), own, (), (), is_updated=False)
    assert sorted(roles.numbers) == ["balance", "quantity", "weight"]
    assert roles.labels == ["ship_via"]
    assert roles.late_numbers == []
