"""The `models` section: model families, and the values to search for each setting."""

from itertools import product
from typing import Annotated, Any, Literal, TypedDict, TypeVar, cast

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from basketlift.project.fields import OneOrMore, Section

Value = TypeVar("Value")
Tried = Annotated[tuple[Value, ...], Field(min_length=1), OneOrMore]
Share = Annotated[float, Field(gt=0, le=1)]
_DEPTH, _LEAF = "The most splits from the root to a leaf.", "The fewest examples in a leaf."


class Settings(TypedDict, total=False):
    """One candidate's: a value for each setting that its family has."""

    alpha: float
    cautious: bool
    confidence: float
    criterion: str
    distribution: str
    early_stopping: bool
    feature_share: float
    k: int
    layers: int
    learner: str
    """How a family learns uplift."""
    learning_rate: float
    leaves: int
    max_depth: int
    max_terms: int
    min_leaf: int
    of: str
    """The families in an average."""
    penalty: float
    prune: str
    shrinkage: float
    smoothing: float
    trees: int
    units: int


class Search(Section):
    """The settings of one family. Each holds one value, or a list of values to try."""

    def grid(self) -> list[Settings]:
        searched = dict(self)
        points = product(*searched.values())
        return [cast(Settings, dict(zip(searched, each, strict=True))) for each in points]


class Linear(Search):
    penalty: Tried[NonNegativeFloat] = Field(
        (1.0, 30.0, 300.0), description="The ridge penalty, 1/C; 0 gives standard errors."
    )


class Glm(Search):
    distribution: Tried[Literal["gaussian", "poisson", "gamma", "tweedie"]] = Field(
        ("tweedie",), description="That of the target; all but gaussian have a log link."
    )


class Stepwise(Search):
    criterion: Tried[Literal["aic", "bic", "cp"]] = Field(
        ("aic",), description="What is minimised."
    )
    max_terms: Tried[PositiveInt] = Field((30,), description="The most columns in the model.")


class Discriminant(Search):
    shrinkage: Tried[Annotated[float, Field(ge=0, le=1)]] = Field(
        (0.001, 0.3), description="How far the covariance is drawn towards a sphere."
    )


class NaiveBayes(Search):
    smoothing: Tried[PositiveFloat] = Field((1.0,), description="Added to every count.")


class Neighbours(Search):
    k: Tried[PositiveInt] = Field((5, 50), description="The number of neighbours.")


class Neural(Search):
    units: Tried[PositiveInt] = Field((64,), description="The width of each hidden layer.")
    layers: Tried[PositiveInt] = Field((1,), description="The number of hidden layers.")
    penalty: Tried[NonNegativeFloat] = Field((0.001, 1.0), description="The weight decay.")


class Tree(Search):
    max_depth: Tried[PositiveInt] = Field((12,), description=_DEPTH)
    min_leaf: Tried[PositiveInt] = Field((5, 50), description=_LEAF)
    prune: Tried[Literal["min_error", "one_se", "none"]] = Field(
        ("min_error",), description="`one_se` takes the smallest tree about as good as the best."
    )


class Chaid(Search):
    max_depth: Tried[PositiveInt] = Field((4,), description=_DEPTH)
    min_leaf: Tried[PositiveInt] = Field((30,), description=_LEAF)
    alpha: Tried[Share] = Field((0.05,), description="The p-value at which levels differ.")


class GainRatio(Search):
    max_depth: Tried[PositiveInt] = Field((12,), description=_DEPTH)
    min_leaf: Tried[PositiveInt] = Field((10,), description=_LEAF)
    confidence: Tried[Annotated[float, Field(gt=0, lt=1)]] = Field(
        (0.25,), description="Less prunes more."
    )


class Quest(Search):
    max_depth: Tried[PositiveInt] = Field((8,), description=_DEPTH)
    min_leaf: Tried[PositiveInt] = Field((20,), description=_LEAF)
    alpha: Tried[Share] = Field((0.05,), description="The p-value that a split must beat.")


class RadialBasis(Search):
    units: Tried[PositiveInt] = Field((20, 100), description="The number of k-means centres.")
    penalty: Tried[PositiveFloat] = Field((0.1,), description="The ridge penalty of the output.")


class Bagging(Search):
    trees: Tried[PositiveInt] = Field((100,), description="The number of trees.")
    max_depth: Tried[PositiveInt] = Field((30,), description=_DEPTH)
    min_leaf: Tried[PositiveInt] = Field((5,), description=_LEAF)


class Forest(Bagging):
    trees: Tried[PositiveInt] = Field((150,), description="The number of trees.")
    min_leaf: Tried[PositiveInt] = Field((1, 20), description=_LEAF)


class AdaBoost(Search):
    trees: Tried[PositiveInt] = Field((100,), description="The number of rounds.")
    max_depth: Tried[PositiveInt] = Field((2,), description=_DEPTH)
    learning_rate: Tried[PositiveFloat] = Field((0.5,), description="The weight of each round.")


class Boosting(Search):
    trees: Tried[PositiveInt] = Field((1000,), description="The most boosting rounds.")
    early_stopping: Tried[bool] = Field(
        (True,), description="Whether a held-out part of the training rows decides when to stop."
    )
    learning_rate: Tried[PositiveFloat] = Field(
        (0.05,), description="The share of each tree's correction that is applied."
    )
    leaves: Tried[Annotated[int, Field(ge=2)]] = Field(
        (6, 31), description="The most leaves in a tree."
    )
    min_leaf: Tried[PositiveInt] = Field((20,), description=_LEAF)
    feature_share: Tried[Share] = Field(
        (0.4,), description="The share of features that a split sees."
    )
    cautious: Tried[bool] = Field(
        (False,),
        description="Cuts at random points, and shrinks leaves more. Suits noisy outcomes.",
    )


class Average(Search):
    best: Tried[Annotated[int, Field(ge=2)]] = Field((3,), description="How many families' best.")


class Families(Section):
    logistic: Linear | None = Field(None, description="Logistic regression, for classes.")
    linear: Linear | None = Field(None, description="Linear regression, for numbers.")
    glm: Glm | None = Field(None, description="A generalised linear model, for numbers.")
    stepwise: Stepwise | None = Field(None, description="Regression on a subset of the columns.")
    discriminant: Discriminant | None = Field(None, description="Linear discriminant analysis.")
    naive_bayes: NaiveBayes | None = Field(None, description="Naive Bayes on binned inputs.")
    knn: Neighbours | None = Field(None, description="k-nearest neighbours.")
    neural: Neural | None = Field(None, description="A neural network.")
    tree: Tree | None = Field(None, description="One pruned CART tree.")
    chaid: Chaid | None = Field(None, description="One tree with multiway chi-squared splits.")
    gain_ratio: GainRatio | None = Field(None, description="One tree as C4.5 grows and prunes it.")
    quest: Quest | None = Field(None, description="One tree with unbiased choice of inputs.")
    rbf: RadialBasis | None = Field(None, description="A radial-basis-function network.")
    bagging: Bagging | None = Field(None, description="Trees grown on bootstrap samples.")
    forest: Forest | None = Field(None, description="A random forest.")
    adaboost: AdaBoost | None = Field(None, description="AdaBoost.")
    boosting: Boosting | None = Field(None, description="Gradient-boosted trees.")
    average: Average | None = Field(None, description="The mean score of the best others.")

    def searches(self) -> dict[str, Search]:
        return {family: search for family, search in self if search is not None}


def _by_family(given: Any) -> Any:
    """`[tree, {forest: {trees: 50}}]` is read as `{tree: {}, forest: {trees: 50}}`."""
    if isinstance(given, Families):
        return given
    families: dict[str, Any] = {}
    for entry in given if isinstance(given, list) else [given]:
        families |= entry if isinstance(entry, dict) else {str(entry): {}}
    if not families:
        raise ValueError("Name at least one family, such as [logistic, boosting].")
    return {family: settings or {} for family, settings in families.items()}


Models = Annotated[Families, BeforeValidator(_by_family)]
