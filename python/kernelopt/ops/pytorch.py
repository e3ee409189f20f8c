"""Importing this registers the operators as `torch.ops.kernelopt`.

Tracing an op does so by itself. A process that loads an exported program must do it first.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable

import torch

import kernelopt.runtime.pytorch  # noqa: F401
from kernelopt.ops.operators import OPERATORS

_SCHEMA_TYPES = {
    "Tensor": "Tensor",
    "Out": "Tensor({alias}!)",
    "int": "SymInt",
    "list[int]": "SymInt[]",
    "float": "float",
    "bool": "bool",
    "str": "str",
}

_library = torch.library.Library("kernelopt", "DEF")


def _spell_schema(function: Callable[..., None]) -> str:
    parameters = []
    for number, parameter in enumerate(inspect.signature(function).parameters.values()):
        required = parameter.annotation.removesuffix(" | None")
        spelling = _SCHEMA_TYPES[required].format(alias=f"a{number}")
        optional = "" if required == parameter.annotation else "?"
        parameters.append(f"{spelling}{optional} {parameter.name}")
    return f"({', '.join(parameters)}) -> ()"


def register(name: str, function: Callable[..., None]) -> None:
    _library.define(name + _spell_schema(function))
    _library.impl(name, function, "CompositeExplicitAutograd")
    torch.library.register_fake(f"kernelopt::{name}", lambda *args, **kwargs: None, lib=_library)


for _name, _function in OPERATORS.items():
    register(_name, _function)
