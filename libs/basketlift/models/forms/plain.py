"""The forms that a family's fit takes. Each is plain data, told apart by its `form`."""

from typing import Annotated

from pydantic import Field

from basketlift.models.forms.cart import Cart
from basketlift.models.forms.linear import Linear, Regression
from basketlift.models.forms.multiway import MultiwayTree
from basketlift.models.forms.neighbours import Neighbours
from basketlift.models.forms.networks import Network, RadialBasis
from basketlift.models.forms.trees import Pooled, Trees

Plain = (
    Trees | Cart | Pooled | MultiwayTree | Linear | Regression | Network | RadialBasis | Neighbours
)
PlainForm = Annotated[Plain, Field(discriminator="form")]
