"""Whether check mode is on. That lives in the environment, which is how children get it."""

import os

VARIABLE = "KERNELOPT_CHECK"


def is_on() -> bool:
    return os.environ.get(VARIABLE, "") not in ("", "0")


def simulates_gpu_method() -> bool:
    """Whether the simulator is to find races between blocks as a GPU does, and not its own way."""
    return os.environ.get(VARIABLE) == "gpu"
