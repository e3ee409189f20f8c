"""Drawing the sizes of problems from a seed, so that nothing can have been tuned for them."""

from __future__ import annotations

import math
import random


class Draws(random.Random):
    def __init__(self, seed: str, small: bool) -> None:
        """With `small`, every size is one that the simulator can take."""
        super().__init__(seed)
        self._small = small

    def size(self, least: int, most: int, multiple: int = 1) -> int:
        """Uniform in its logarithm, and then rounded up to a `multiple`."""
        if self._small:
            least, most = min(least, 64), min(most, 128)
        drawn = round(math.exp(self.uniform(math.log(least), math.log(most))))
        return -(-drawn // multiple) * multiple

    def width(self, least: int, most: int) -> int:
        """As the widths of models are: mostly a multiple of 128, and sometimes any number."""
        return self.size(least, most, self.choice((128, 128, 16, 1)))
