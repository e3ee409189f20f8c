"""The arguments that the native launcher cannot read by itself.

It knows numbers, tuples, and tensors whose class has DLPack's C exchange API. No framework
is imported here: one that made an argument is loaded already.
"""

from __future__ import annotations

import itertools
import numbers
import sys
from typing import Any, NamedTuple

from kernelopt.errors import LaunchError
from kernelopt.frontend import KernelFunction, dtypes
from kernelopt.frontend.constexpr import constexpr

_CUDA_DEVICE_TYPES = (2, 13)
#: DLPack's numbers for "do not synchronise" and for the default stream.
_NO_STREAM, _DEFAULT_STREAM = -1, 1


class Export(NamedTuple):
    """A tensor, as the native launcher reads it."""

    #: A DLPack capsule; None for a type that stands in for a tensor.
    capsule: object
    #: The name of its element type, if the capsule cannot say it.
    dtype: str | None = None
    #: The current stream of its framework, if that is known.
    stream: int | None = None


class _StandIn:
    """An aligned tensor of an element type, for a compile that has no data."""

    def __init__(self, dtype: str) -> None:
        self.dtype = dtype


def adapt(value: Any, name: str) -> Export | bool | int | float | None:
    """A tensor's export, a plain number, or None if `value` is a constant."""
    if isinstance(value, _StandIn):
        return Export(None, value.dtype)
    if hasattr(value, "__dlpack__"):
        try:
            return _export(value)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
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


def _export(tensor: Any) -> Export:
    numpy, torch, cupy = map(sys.modules.get, ("numpy", "torch", "cupy"))
    if numpy and isinstance(tensor, numpy.ndarray) and tensor.dtype.isbuiltin == 2:
        # NumPy does not export the types that ml_dtypes adds.
        return Export(_get_capsule(tensor.view(f"u{tensor.itemsize}")), tensor.dtype.name)
    if torch and isinstance(tensor, torch.Tensor):
        stream = torch.cuda.current_stream(tensor.device).cuda_stream if tensor.is_cuda else None
        return Export(torch.utils.dlpack.to_dlpack(tensor), None, stream)
    device_type, device = tensor.__dlpack_device__()
    if device_type not in _CUDA_DEVICE_TYPES:
        return Export(_get_capsule(tensor))
    if cupy and isinstance(tensor, cupy.ndarray):
        stream = cupy.cuda.get_current_stream(device).ptr
        return Export(_get_capsule(tensor, stream=_NO_STREAM), None, stream)
    # JAX has no current stream. It makes the default stream wait for the data.
    return Export(_get_capsule(tensor, stream=_DEFAULT_STREAM))


def _get_capsule(tensor: Any, **options: int) -> object:
    try:
        return tensor.__dlpack__(max_version=(1, 0), **options)
    except TypeError:
        return tensor.__dlpack__(**options)


def stand_in_for_type(value: object) -> object:
    """An element type of any framework becomes an aligned tensor with no data."""
    if isinstance(value, dtypes.dtype):
        return _StandIn(get_dtype_name(value))
    if isinstance(value, type):
        name = value.__name__
    else:
        is_dtype = any(each.__name__ == "dtype" for each in type(value).__mro__)
        name = str(value).removeprefix("torch.") if is_dtype else ""
    return _StandIn(name) if name in dtypes.BY_NAME else value


def get_dtype_name(dtype: dtypes.dtype | None) -> str:
    """NumPy's name for an element type; empty for anything else."""
    return next((name for name, each in dtypes.BY_NAME.items() if each == dtype), "")


_identities: dict[object, int] = {}
_unused = itertools.count()


def identify(value: object) -> int:
    """A number that two constants share only if they make the same kernel."""
    key = _freeze(value)
    try:
        return _identities[key]
    except KeyError:
        return _identities.setdefault(key, next(_unused))
    except TypeError:
        raise TypeError(f"a constexpr must be hashable, and {value!r} is not") from None


def _freeze(value: Any) -> object:
    """Tells 1 from True and 0.0 from -0.0, at any depth."""
    kind = type(value)
    if isinstance(value, constexpr):
        return _freeze(value.value)
    if isinstance(value, tuple | list):
        return kind, *map(_freeze, value)
    return kind, value.hex() if isinstance(value, float) else value
