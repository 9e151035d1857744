"""How well scores fit outcomes, from sums that do not depend on the order of rows."""
