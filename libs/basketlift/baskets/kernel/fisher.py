"""Fisher's exact test, corrected for every rule that a search could have met."""

import math

import numpy as np

from basketlift.baskets.kernel.rows import Array
from basketlift.models.jit import in_place

_LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(2048)])
_LOG_ROOT_TAU = math.log(math.tau) / 2


def q_values(
    joint: Array, antecedent: Array, consequent: Array, baskets: Array, length: Array, items: Array
) -> Array:
    """The one-sided p-value of each rule, times the hypotheses of its antecedent's `length`.

    Among `items` there are items * C(items - 1, length) such rules. Length 1 gets half of the
    error rate, length 2 a quarter and so on (layered critical values, Webb 2008), so the result
    is the same under any thresholds and the chance of even one false rule below q is at most q.
    """
    q = np.ones(len(joint))
    columns = (joint, antecedent, consequent, baskets, length, items)
    _correct(np.column_stack(columns).astype(np.float64), q)
    return q


@in_place
def _correct(tables: Array, q: Array) -> None:
    for rule in range(len(q)):
        joint, antecedent, consequent = tables[rule, 0], tables[rule, 1], tables[rule, 2]
        baskets, length, items = tables[rule, 3], tables[rule, 4], tables[rule, 5]
        if joint * baskets <= antecedent * consequent:
            continue  # p is a half or more, and the smallest correction is fourfold.
        log_q = (
            _log_choose(consequent, joint)
            + _log_choose(baskets - consequent, antecedent - joint)
            - _log_choose(baskets, antecedent)
            + math.log(items)
            + _log_choose(items - 1, length)
            + length * math.log(2)
        )
        if log_q < 0:
            q[rule] = min(1.0, math.exp(log_q) * _tail(joint, antecedent, consequent, baskets))


@in_place
def _log_choose(total: float, chosen: float) -> float:
    return _log_factorial(total) - _log_factorial(chosen) - _log_factorial(total - chosen)


@in_place
def _log_factorial(n: float) -> float:
    """Past the table, Stirling's series is as exact as `lgamma` and several times quicker."""
    if n < len(_LOG_FACTORIALS):
        return float(_LOG_FACTORIALS[int(n)])
    return (n + 0.5) * math.log(n) - n + _LOG_ROOT_TAU + 1 / (12 * n)


@in_place
def _tail(joint: float, antecedent: float, consequent: float, baskets: float) -> float:
    """The hypergeometric tail from `joint` up, as a multiple of its first term."""
    total = term = 1.0
    while term > total * 1e-12:
        ways = (antecedent - joint) * (consequent - joint)
        joint += 1
        term *= ways / (joint * (baskets - antecedent - consequent + joint))
        total += term
    return total
