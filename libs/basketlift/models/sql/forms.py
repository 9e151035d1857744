"""Which module writes which form."""

from collections.abc import Sequence

from sqlglot import exp

from basketlift.models.forms import Form
from basketlift.models.forms.gains import Gains
from basketlift.models.forms.linear import Linear, Regression
from basketlift.models.forms.multiway import MultiwayTree
from basketlift.models.forms.networks import Network, RadialBasis
from basketlift.models.forms.trees import Ensemble, Pooled
from basketlift.models.sql.arithmetic import mean
from basketlift.models.sql.draft import Draft
from basketlift.models.sql.gains import gains
from basketlift.models.sql.linear import linear
from basketlift.models.sql.multiway import multiway
from basketlift.models.sql.networks import network, radial_basis
from basketlift.models.sql.prepared import Prepared
from basketlift.models.sql.trees import ensemble
from basketlift.sql.refusal import NoSql


def outputs(form: Form, x: Sequence[Prepared], draft: Draft) -> list[exp.Expr]:
    """What it predicts: one number, or one for each class or treatment."""
    match form:
        case Linear() | Regression():
            return linear(form, x, draft)
        case Ensemble():
            return ensemble(form, x, draft)
        case Pooled():
            each = [ensemble(member, x, draft) for member in form.members]
            return list(map(mean, zip(*each, strict=True)))
        case MultiwayTree():
            return multiway(form, x, draft)
        case Network():
            return network(form, x, draft)
        case RadialBasis():
            return radial_basis(form, x, draft)
        case Gains():
            return gains(form, x, draft, outputs)
    raise NoSql(
        "The `knn` model, which holds the training rows themselves,",
        "Leave it out of `models`, and train again.",
    )
