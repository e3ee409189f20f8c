"""The arguments that the native launcher cannot read by itself.

It knows numbers, tuples, and tensors whose class has DLPack's C exchange API. No framework
is imported here: one that made an argument is loaded already.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import numbers
import sys
import types
from collections.abc import Hashable
from typing import Any, Literal, NamedTuple, get_args

from kernelopt.errors import LaunchError
from kernelopt.frontend import KernelFunction, dtypes
from kernelopt.frontend.constexpr import constexpr, unwrap
from kernelopt.frontend.equality import fingerprint

#: What a flat pointer may reach: its tensor's first element to its last, or all of its storage.
Bounds = Literal["span", "storage"]

#: DLPack's numbers for kinds of device.
_CPU, _CUDA, _PINNED = 1, 2, 3
_CUDA_DEVICE_TYPES = (_CUDA, 13)
#: DLPack's numbers for "do not synchronise" and for the default stream.
_NO_STREAM, _DEFAULT_STREAM = -1, 1
#: How deep inside an argument its tensor is looked for.
_MOST_WRAPPINGS = 3
_REFUSALS = (BufferError, RuntimeError, TypeError, ValueError)
_JAX = ("jax", "jaxlib")


class Pointer(NamedTuple):
    """An address in a storage, which reaches from `start` up to `end`."""

    address: int
    start: int
    end: int
    device_type: int
    ordinal: int


class Layout(NamedTuple):
    """What is known of a tensor that has no data. By default it is an empty, aligned vector."""

    #: The extent and the stride of each dimension.
    dimensions: tuple[tuple[int, int], ...] = ((0, 1),)
    #: The bytes from an aligned address to its first element.
    offset: int = 0
    gpu: int | None = None


class Export(NamedTuple):
    """A tensor, as the native launcher reads it."""

    #: A DLPack capsule; None for a `pointer`, and for a type that stands in for a tensor.
    capsule: object
    #: The name of its element type, if the capsule cannot say it.
    dtype: str | None = None
    #: The current stream of its framework, if that is known.
    stream: int | None = None
    #: JAX shares one buffer among arrays, and so none may be written.
    is_jax: bool = False
    pointer: Pointer | None = None
    #: Of a stand-in.
    layout: Layout | None = None


class StandIn:
    """A tensor of an element type, for a compile that has no data."""

    def __init__(self, dtype: str, layout: Layout | None = None) -> None:
        self.dtype = dtype
        self.layout = layout or Layout()


def adapt(value: Any, name: str, stream: int | None) -> Export | bool | int | float | None:
    """A tensor's export, a plain number, or None if `value` is a constant.

    `stream` is the launch's, once an earlier tensor has settled it.
    """
    if isinstance(value, StandIn):
        return Export(None, value.dtype, layout=value.layout)
    if hasattr(value, "__dlpack__") or hasattr(value, "data_ptr"):
        try:
            return (_export if hasattr(value, "__dlpack__") else _export_pointer)(value, stream)
        except _REFUSALS as error:
            raise LaunchError(f"argument '{name}' cannot be read: {error}") from error
    if isinstance(value, str | constexpr | dtypes.dtype | KernelFunction):
        return None
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    numpy = sys.modules.get("numpy")
    if (
        numpy
        and isinstance(value, numpy.generic)
        and isinstance(item := value.item(), bool | float)
    ):
        return item
    raise TypeError(
        f"argument '{name}' is a {type(value).__name__}; a kernel takes tensors, numbers and "
        "tuples, and anything else only as a tl.constexpr"
    )


def _export(tensor: Any, stream: int | None) -> Export:
    numpy, torch, cupy = map(sys.modules.get, ("numpy", "torch", "cupy"))
    if numpy and isinstance(tensor, numpy.ndarray) and tensor.dtype.isbuiltin == 2:
        # NumPy does not export the types that ml_dtypes adds.
        return Export(_get_capsule(tensor.view(f"u{tensor.itemsize}")), tensor.dtype.name)
    if torch and isinstance(tensor, torch.Tensor):
        current = torch.cuda.current_stream(tensor.device) if tensor.is_cuda else None
        if current is not None and stream not in (None, current.cuda_stream):
            # Its `__dlpack__` takes neither every tensor nor every stream.
            current.synchronize()
        own = None if current is None else current.cuda_stream
        return Export(torch.utils.dlpack.to_dlpack(tensor), None, own)
    is_jax = any(each.__module__.partition(".")[0] in _JAX for each in type(tensor).__mro__)
    device_type, device = tensor.__dlpack_device__()
    if device_type not in _CUDA_DEVICE_TYPES:
        return Export(_get_capsule(tensor), is_jax=is_jax)
    own = None
    if cupy and isinstance(tensor, cupy.ndarray):
        own = cupy.cuda.get_current_stream(device).ptr
        # A capture runs nothing, and would be broken by waiting.
        if stream in (None, own) or (torch and stream and torch.cuda.is_current_stream_capturing()):
            return Export(_get_capsule(tensor, stream=_NO_STREAM), None, stream or own)
    # The producer makes the stream that it is told wait for the data.
    return Export(_get_capsule(tensor, stream=stream or _DEFAULT_STREAM), None, own, is_jax)


def find_wrapped(wrapper: Any) -> Any:
    """The tensor of PyTorch's that an object with `data_ptr()` points into; None if it has none.

    Libraries keep it under any name, perhaps inside another object.
    """
    torch = sys.modules.get("torch")
    if not torch or not hasattr(wrapper, "data_ptr"):
        return None
    address, level, at_end = wrapper.data_ptr(), [wrapper], None
    for _ in range(_MOST_WRAPPINGS + 1):
        for tensor in (each for each in level if isinstance(each, torch.Tensor)):
            with contextlib.suppress(RuntimeError):  # It may have no storage.
                storage = tensor.untyped_storage()
                if 0 <= (distance := address - storage.data_ptr()) < storage.nbytes():
                    return tensor
                # The end of one storage may be the start of another.
                at_end = tensor if distance == storage.nbytes() else at_end
        level = [member for each in level for member in _list_members(each)]
    return at_end


def _list_members(value: object) -> list[Any]:
    if isinstance(value, tuple):
        return list(value)
    if callable(value) or isinstance(value, types.ModuleType):
        return []
    slots = (getattr(value, name, None) for name in getattr(value, "__slots__", ()))
    return [*getattr(value, "__dict__", {}).values(), *slots]


def _export_pointer(value: Any, stream: int | None) -> Export:
    """An object with `data_ptr()` and a `dtype`, and one of PyTorch's storages."""
    owner = value
    # Triton's `reinterpret` keeps its tensor as `base`.
    while owner is not None and not hasattr(owner, "untyped_storage"):
        owner = getattr(owner, "base", None)
    address = value.data_ptr()
    if owner is None and address != 0 and (owner := find_wrapped(value)) is None:
        raise TypeError(
            "it has data_ptr(), but neither untyped_storage() nor a member that is the tensor at "
            "that address, so its bounds are unknown"
        )
    dtype = _name_element(getattr(value, "dtype", None))
    if owner is None:
        return Export(
            None, dtype, pointer=Pointer(address=0, start=0, end=0, device_type=_PINNED, ordinal=0)
        )
    storage = owner.untyped_storage()
    start, device = storage.data_ptr(), storage.device
    if device.type == "cuda":
        kind = _CUDA
        if stream is None:
            stream = sys.modules["torch"].cuda.current_stream(device).cuda_stream
    elif device.type == "cpu":
        # A storage's own `is_pinned` warns of its deprecation.
        torch = sys.modules["torch"]
        is_pinned = torch.empty(0, dtype=torch.uint8, device=device).set_(storage).is_pinned()
        kind, stream = _PINNED if is_pinned else _CPU, None
    else:
        raise TypeError(f"it is on the device '{device}'")
    pointer = Pointer(address, start, start + storage.nbytes(), kind, device.index or 0)
    return Export(None, dtype, stream, is_jax=False, pointer=pointer)


@functools.cache
def _name_element(dtype: object) -> str:
    """NumPy's name for an element type of PyTorch's, Triton's or ours."""
    name = str(dtype).removeprefix("torch.")
    return next((get_dtype_name(each) for each in dtypes.ELEMENTS if each.name == name), name)


def find_storage(tensor: Any) -> tuple[int, int] | None:
    """Where the memory that the tensor is a view of starts and ends, if its framework says."""
    if hasattr(tensor, "untyped_storage"):
        storage = tensor.untyped_storage()
        start = storage.data_ptr()
        return start, start + storage.nbytes()
    numpy, cupy = map(sys.modules.get, ("numpy", "cupy"))
    if cupy and isinstance(tensor, cupy.ndarray):
        memory = tensor.data.mem
        return (memory.ptr, memory.ptr + memory.size) if memory.size else None
    if not (numpy and isinstance(tensor, numpy.ndarray)):
        return None
    # Only NumPy 2 has `array_utils`.
    find_bounds = getattr(numpy.lib, "array_utils", numpy).byte_bounds
    start, end = find_bounds(tensor)
    while (tensor := getattr(tensor, "base", None)) is not None:
        if isinstance(tensor, numpy.ndarray):
            low, high = find_bounds(tensor)
            if low <= start and end <= high:
                start, end = low, high
    return start, end


def find_gpu(value: Any) -> int | None:
    """The ordinal of a tensor's GPU; None for any other value."""
    if not hasattr(value, "__dlpack_device__"):
        return None
    device_type, ordinal = value.__dlpack_device__()
    return int(ordinal) if device_type in _CUDA_DEVICE_TYPES else None


def expect_bounds(bounds: Bounds) -> Bounds:
    if bounds not in get_args(Bounds):
        raise ValueError(f"bounds is 'span' or 'storage', not {bounds!r}")
    return bounds


def _get_capsule(tensor: Any, **options: int) -> object:
    """The tensor's own memory if it can be had. A copy says so, and is good for reading."""
    with contextlib.suppress(*_REFUSALS):
        return tensor.__dlpack__(max_version=(1, 0), copy=False, **options)
    with contextlib.suppress(TypeError):
        return tensor.__dlpack__(max_version=(1, 0), **options)
    return tensor.__dlpack__(**options)


def stand_in_for_type(value: object) -> object:
    """An element type of any framework becomes an aligned tensor with no data."""
    if isinstance(value, dtypes.dtype):
        return StandIn(get_dtype_name(value))
    if isinstance(value, type):
        name = value.__name__
    else:
        is_dtype = any(each.__name__ == "dtype" for each in type(value).__mro__)
        name = str(value).removeprefix("torch.") if is_dtype else ""
    return StandIn(name) if name in dtypes.BY_NAME else value


def get_dtype_name(dtype: dtypes.dtype | None) -> str:
    """NumPy's name for an element type; empty for anything else."""
    return next((name for name, each in dtypes.BY_NAME.items() if each == dtype), "")


class Identities:
    """Numbers the constants that one kernel is given, and keeps them alive as long as it lives."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._unused = itertools.count()

    def __call__(self, value: object) -> int:
        """A number that two constants share only if they make the same kernel."""
        key = fingerprint(value)
        number = self._numbers.get(key)
        if number is None:
            _expect_hashable(value)
            number = self._numbers.setdefault(key, next(self._unused))
        return number


def _expect_hashable(value: object) -> None:
    value = unwrap(value)
    if isinstance(value, tuple | list):
        for member in value:
            _expect_hashable(member)
        return
    try:
        hash(value)
    except TypeError:
        raise TypeError(f"a constexpr must be hashable, and {value!r} is not") from None
