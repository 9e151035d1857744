"""Numbers as the page's data.js reads them: arrays that a browser need not parse."""

from base64 import b64encode
from typing import Any

import numpy as np


def packed(data: Any) -> Any:
    """The same data, fit for JSON. Integers are not negative, and fractions keep seven digits."""
    if isinstance(data, dict):
        return {name: packed(part) for name, part in data.items()}
    if not isinstance(data, np.ndarray):
        return data
    dtype = np.dtype("f4") if data.dtype.kind == "f" else np.min_scalar_type(data.max(initial=0))
    stored = data.astype(dtype.newbyteorder("<"))
    return {"dtype": dtype.name, "base64": b64encode(stored.tobytes()).decode()}
