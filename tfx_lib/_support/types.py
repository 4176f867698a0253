"""The types and the special ids that the model, the text and the checks share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Tensor: TypeAlias = Any  # a NumPy array or a tensor of Keras's backend
Array = NDArray[Any]
Ids = NDArray[np.int32]

PAD_ID, GO_ID, EOS_ID = 0, 1, 2
