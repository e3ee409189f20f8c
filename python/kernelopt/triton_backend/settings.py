"""The back end's options. They live in the environment, which is how children get them."""

import json
import os
from collections.abc import Sequence
from typing import NamedTuple

from kernelopt.runtime.arguments import Bounds

#: startup/sitecustomize.py knows this name too.
_VARIABLE = "KERNELOPT_TRITON"


class Settings(NamedTuple):
    fallback: bool = False
    bounds: Bounds = "span"
    #: The files to which this process adds what its kernels do: one for each summary.
    journals: Sequence[str] = ()


_current = Settings(**json.loads(os.environ.get(_VARIABLE) or "{}"))


def get() -> Settings:
    return _current


def put(settings: Settings) -> None:
    global _current
    _current = settings
    os.environ[_VARIABLE] = json.dumps(settings._asdict())
