"""Sequences by their definition: every choice of steps, and of items within them."""

from collections import defaultdict
from itertools import combinations, pairwise, product
from math import inf
from statistics import median


def occurrences(history, min_gap=0, max_gap=inf, max_span=inf, max_length=inf, max_step_size=inf):
    """The times of each sequence's occurrences in a history, which maps times to sets of items."""
    found = defaultdict(list)
    for size in range(1, int(min(len(history), max_length)) + 1):
        for times in combinations(sorted(history), size):
            gaps_fit = all(min_gap <= b - a <= max_gap for a, b in pairwise(times))
            if not gaps_fit or times[-1] - times[0] > max_span:
                continue
            for steps in product(*(_subsets(history[time], max_step_size) for time in times)):
                if sum(map(len, steps)) <= max_length:
                    found[steps].append(times)
    return found


def _subsets(items, largest):
    sizes = range(1, int(min(len(items), largest)) + 1)
    return [subset for size in sizes for subset in combinations(sorted(items), size)]


def _by_sequence(histories, limits):
    held = defaultdict(dict)
    for entity, history in enumerate(histories):
        for steps, times in occurrences(history, **limits).items():
            held[steps][entity] = times
    return held


def sequences(histories, min_count, **limits):
    held = _by_sequence(histories, limits)
    return {steps: len(holders) for steps, holders in held.items() if len(holders) >= min_count}


def rules(histories, min_count, **limits):
    """Each rule's confidence, lift, median delay, and share that followed a first occurrence."""
    held, found = _by_sequence(histories, limits), {}
    for steps, holders in held.items():
        if len(holders) < min_count or len(steps) < 2 or len(steps[-1]) > 1:
            continue
        begun = held[steps[:-1]]
        earliest = {entity: min(each[-2:] for each in times) for entity, times in holders.items()}
        firsts = [
            min(each[-1] for each in begun[entity]) == earliest[entity][0] for entity in holders
        ]
        confidence = len(holders) / len(begun)
        found[steps[:-1], steps[-1][0]] = (
            confidence,
            confidence / (len(held[steps[-1:]]) / len(histories)),
            median(end - start for start, end in earliest.values()),
            sum(firsts) / len(begun),
        )
    return found
