"""The few forms that every model takes. Each is plain data, told apart by its `form`."""

from typing import Annotated

from pydantic import Field

from basketlift.models.forms.gains import Gains
from basketlift.models.forms.plain import Plain

Form = Annotated[Plain | Gains, Field(discriminator="form")]
