"""Sparse weights from what a recipient has to the items that it may buy."""

import numpy as np
from scipy.linalg import inv
from scipy.sparse import csr_array, diags_array, eye_array, vstack

from basketlift.baskets.kernel.rows import Array
from basketlift.baskets.offers.kernel import best_columns
from basketlift.baskets.offers.purchases import Catalogue, Histories, faded

HEAD_ITEMS = 3_000
_HEAD_LINKS = 500
_MOST_LINKS, _LINKS_IN_ALL = 200, 3_000_000
_PENALTY_PER_ITEM_OWNED = 10
_STEPS, _PRIOR_BUYERS = 8, 20
# The work grows with the square of a history, and the longest is often that of "guest".
_LONGEST_HISTORY = 2_000


def bought_with(histories: Histories, catalogue: Catalogue) -> tuple[csr_array, Array]:
    """Items by items, and an intercept for each item.

    This is EASE (Steck 2019) among the commonest items, and its first-order term elsewhere.
    Coarser levels stay out, since an item would be explained by its own category.
    """
    counted = _latest(histories) & catalogue.is_finest[histories.owned.indices]
    owned = histories.weighted(counted)
    penalty = _PENALTY_PER_ITEM_OWNED * owned.nnz / len(histories)
    recent_buyers = histories.buyers(counted * histories.recency)
    head = np.argsort(-recent_buyers, kind="stable")[:HEAD_ITEMS]
    head = head[recent_buyers[head] > 0]
    links, shares = _ease(owned, head, penalty), owned.mean(axis=0)
    intercepts = np.zeros(len(catalogue), np.float32)
    intercepts[head] = (shares - shares @ links)[head]
    is_tail = recent_buyers > 0
    is_tail[head] = False
    if is_tail.any():
        links += _shared_buyers(owned, is_tail, penalty, _links_each(histories))
    return _scaled_rows(links, catalogue.may_cite), intercepts


def bought_after(histories: Histories, catalogue: Catalogue) -> csr_array:
    """Items by items: the share of one's recent buyers who first bought the other soon after."""
    ages, counted, period = histories.first_ages, _latest(histories), histories.period
    step = period / 2
    earlier, later, at_risk = [], [], np.zeros(len(catalogue))
    for number in range(_STEPS):
        start, weight = (number + 1) * step, 0.5 ** (number / 2)
        had = histories.weighted(counted * (ages > start) * faded(abs(ages - start), period))
        added = histories.weighted(counted * (ages <= start) * (ages > start - step) * weight)
        buyers = np.flatnonzero(np.diff(added.indptr))
        earlier.append(had[buyers])
        later.append(added[buyers])
        at_risk += weight * had.sum(axis=0)
    by_item, everything = vstack(earlier).T.tocsr(), np.ones(len(catalogue), bool)
    links = _pruned_product(by_item, vstack(later), everything, _links_each(histories))
    return _scaled_rows(links, catalogue.may_cite / (at_risk + _PRIOR_BUYERS))


def bought_in_segment(histories: Histories, catalogue: Catalogue) -> csr_array:
    """Segments by items: the share of the segment's recipients who have bought it of late."""
    members = segment_members(histories, len(catalogue.segments)).T.tocsr()
    recent = histories.weighted(histories.recency)
    count = min(_HEAD_LINKS, 1 + _LINKS_IN_ALL // len(catalogue.segments))
    nothing = csr_array((len(catalogue.segments), len(catalogue)))
    best = best_columns(members, recent, nothing, catalogue.may_offer, count)
    return _scaled_rows(_sparse(*best, len(catalogue)), 1 / (members.sum(axis=1) + _PRIOR_BUYERS))


def segment_members(histories: Histories, segments: int) -> csr_array:
    """Recipients by segments. One whose segment the catalogue lacks has no entry."""
    rows = np.flatnonzero(histories.segments < segments)
    places = rows, histories.segments[rows]
    return csr_array((np.ones(len(rows), np.float32), places), shape=(len(histories), segments))


def _ease(owned: csr_array, head: Array, penalty: float) -> csr_array:
    """Ridge regressions of each item on the others, all centred, less their weakest terms."""
    items = owned.shape[1]
    if len(head) < 2:
        return csr_array((items, items), dtype=np.float32)
    gram = (owned[:, head].T @ owned[:, head]).toarray()
    gram -= np.outer(gram.diagonal(), gram.diagonal() / owned.shape[0])
    gram[np.diag_indices_from(gram)] += penalty
    weights = inv(gram, overwrite_a=True, check_finite=False)
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    count = min(_HEAD_LINKS, len(head))
    kept = np.argpartition(-abs(weights), count - 1, axis=1)[:, :count]
    places = head.repeat(count), head[kept].ravel()
    return csr_array((np.take_along_axis(weights, kept, 1).ravel(), places), shape=(items, items))


def _shared_buyers(owned: csr_array, is_tail: Array, penalty: float, count: int) -> csr_array:
    """The links of which either end is in the tail."""
    by_item, buyers = owned.T.tocsr(), owned.sum(axis=0)
    shrink = 1 / (buyers + penalty)
    to_tail = _scaled_rows(_pruned_product(by_item, owned, is_tail, count), shrink)
    # Items that are bought together would each claim the same buyers of the one they lead to.
    claimed = np.maximum(buyers @ to_tail, np.maximum(buyers, 1))
    to_head = _pruned_product(_scaled_rows(by_item, is_tail), owned, ~is_tail, count)
    return to_tail @ diags_array(buyers / claimed) + _scaled_rows(to_head, shrink)


def _pruned_product(by_item: csr_array, owned: csr_array, allowed: Array, count: int) -> csr_array:
    itself = eye_array(len(allowed), format="csr")
    return _sparse(*best_columns(by_item, owned, itself, allowed, count), len(allowed))


def _sparse(columns: Array, values: Array, width: int) -> csr_array:
    kept = values > 0
    places = np.nonzero(kept)[0], columns[kept]
    return csr_array((values[kept], places), shape=(len(columns), width))


def _scaled_rows(matrix: csr_array, factors: Array) -> csr_array:
    return csr_array(diags_array(factors, dtype=np.float32) @ matrix, dtype=np.float32)


def _links_each(histories: Histories) -> int:
    return min(_MOST_LINKS, 1 + _LINKS_IN_ALL // int(np.count_nonzero(histories.buyers())))


def _latest(histories: Histories) -> Array:
    """Whether each entry is among the latest of its recipient, which are those learned from."""
    offsets, is_latest = histories.owned.indptr, np.ones(histories.owned.nnz, bool)
    for row in np.flatnonzero(np.diff(offsets) > _LONGEST_HISTORY):
        ages = histories.last_ages[offsets[row] : offsets[row + 1]]
        is_latest[offsets[row] + np.argsort(ages, kind="stable")[_LONGEST_HISTORY:]] = False
    return is_latest
