"""A launch's arguments as they were before it. Whole storages are copied, so that the strides,
the alignment and the aliasing of its tensors are kept."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch

#: Makes a value anew from a set of buffers.
_Maker = Callable[[Sequence[Any]], Any]


class Snapshot:
    def __init__(self, arguments: Sequence[Any]) -> None:
        #: The bytes of each storage, and the type of the first tensor in it.
        self.buffers: list[Any] = []
        self.dtypes: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._make = self._plan(tuple(arguments))
        self._made: dict[int, Any] = {}

    def rebuild(self, buffers: Sequence[Any]) -> Any:
        """The arguments, with their tensors in copies of `self.buffers`."""
        key = id(buffers[0]) if buffers else 0
        if key not in self._made:
            # Holding the buffers keeps their identities apart.
            self._made[key] = buffers, self._make(buffers)
        return self._made[key][1]

    def _plan(self, value: Any) -> _Maker:
        if isinstance(value, torch.Tensor):
            return self._plan_tensor(value)
        if isinstance(value, tuple):
            members = [self._plan(each) for each in value]
            make = getattr(type(value), "_make", tuple)
            return lambda buffers: make(each(buffers) for each in members)
        for name, member in getattr(value, "__dict__", {}).items():
            if isinstance(member, torch.Tensor):
                return self._plan_wrapper(value, name)
        return lambda buffers: value

    def _plan_tensor(self, tensor: Any) -> _Maker:
        storage, dtype = tensor.untyped_storage(), tensor.dtype
        if not storage.nbytes():
            return lambda buffers: tensor
        number = self._numbers.setdefault(storage.data_ptr(), len(self.buffers))
        if number == len(self.buffers):
            whole = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(storage)
            self.buffers.append(torch.empty_like(whole).copy_(whole))
            self.dtypes.append(dtype)
        layout = tensor.storage_offset(), tensor.shape, tensor.stride()
        empty = torch.empty(0, dtype=dtype, device=tensor.device)
        return lambda buffers: torch.empty_like(empty).set_(
            buffers[number].untyped_storage(), *layout
        )

    def _plan_wrapper(self, wrapper: Any, name: str) -> _Maker:
        """A descriptor, or an object with `data_ptr()`, which may have stored its address."""
        base = getattr(wrapper, name)
        make_base, before = self._plan_tensor(base), base.data_ptr()
        address = wrapper.data_ptr() if hasattr(wrapper, "data_ptr") else None
        stored = [key for key, x in vars(wrapper).items() if type(x) is int and x and x == address]

        def make(buffers: Sequence[Any]) -> Any:
            made, moved = copy.copy(wrapper), make_base(buffers)
            vars(made).update({key: address + moved.data_ptr() - before for key in stored})
            vars(made)[name] = moved
            return made

        return make
