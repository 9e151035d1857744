"""From a learner's scores to true probabilities."""

from sqlglot import exp

from basketlift.models.calibration import FLOOR, Calibration, GainCalibration
from basketlift.models.rows import Array
from basketlift.models.sql.arithmetic import call, minus, over, plus, times, within
from basketlift.models.sql.links import linked, shares, softmax
from basketlift.models.sql.sheet import Sheet


def without_emphasis(scores: list[exp.Expr], emphasis: Array, sheet: Sheet) -> list[exp.Expr]:
    every = scores if scores[1:] else [minus(1, scores[0]), *scores]
    weights = [over(score, factor) for score, factor in zip(every, emphasis, strict=True)]
    return shares(weights, sheet)[-len(scores) :]


def calibrated(
    scores: list[exp.Expr], line: Calibration | GainCalibration, sheet: Sheet
) -> list[exp.Expr]:
    if isinstance(line, GainCalibration):
        lines = zip(line.slopes, scores, line.offsets, strict=True)
        gains = [plus(times(slope, score), offset) for slope, score, offset in lines]
        return gains if line.limit is None else [within(g, -line.limit, line.limit) for g in gains]
    if scores[1:]:
        return softmax([times(line.slope, call("LN", plus(s, FLOOR))) for s in scores], sheet)
    odds = over(plus(scores[0], FLOOR), plus(minus(1, scores[0]), FLOOR))
    return linked([plus(times(line.slope, call("LN", odds)), line.offset)], "logit", sheet)
