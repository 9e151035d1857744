"""A mailing whose true gains are known: it wins the young, and puts the loyal off."""

import numpy as np
import pandas as pd

from basketlift.metrics.assignment import Assignment
from basketlift.metrics.outcomes import Outcomes


def mailing(rows, seed=0, contacted=0.5):
    """The loyal respond the most, with or without it."""
    random = np.random.default_rng(seed)
    age, is_loyal = random.uniform(20, 70, rows).round(1), random.random(rows) < 0.25
    alone = np.where(is_loyal, 0.75, 0.1)
    gain = np.where(is_loyal, -0.25, np.where(age < 40, 0.3, 0.05))
    arm = (random.random(rows) < contacted).astype(int)
    return pd.DataFrame(
        {
            "age": age,
            "loyal": is_loyal.astype(int),
            "noise": random.normal(size=rows).round(3),
            "arm": arm,
            "gain": gain,
            "visit": (random.random(rows) < alone + arm * gain).astype(int),
        }
    )


def assigned(arms, blocks=None, **more):
    arms = np.asarray(arms)
    blocks = np.zeros_like(arms) if blocks is None else np.asarray(blocks)
    return Assignment(arms, blocks, arms.max() + 1, **more)


def scored(labels, scores, arms, blocks=None, **more):
    size = len(labels)
    gains = np.asarray(scores, float).reshape(size, -1)
    assignment = assigned(arms, blocks, **more)
    return Outcomes(np.asarray(labels), gains, np.ones(size), np.arange(size), assignment)
