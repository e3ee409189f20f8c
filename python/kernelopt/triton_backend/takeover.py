"""Puts kernelopt in the place of Triton's NVIDIA back end."""

import gc
import warnings

import triton
from triton.backends import Backend as Entry
from triton.backends import backends

from kernelopt.runtime import races
from kernelopt.triton_backend import compiler, driver, settings, summary

#: What the kernels that Triton holds in memory were compiled and loaded with.
_options: tuple[object, ...] | None = None


def take_over() -> None:
    """May be called again, after the settings have changed."""
    global _options
    options = settings.get().fallback, settings.get().bounds, races.get_number()
    if options == _options:
        return
    _options = options
    summary.watch_faults()
    backends["nvidia"] = Entry(compiler.Backend, driver.Driver)
    # With it, Triton would store neither its IR nor our binary.
    if triton.knobs.compilation.store_binary_only:
        triton.knobs.compilation.store_binary_only = False
    if triton.knobs.runtime.interpret:
        warnings.warn("TRITON_INTERPRET is set, so no kernel reaches kernelopt", stacklevel=1)

    # Triton makes its driver when it first needs one, which is before any compile.
    drivers = triton.runtime.driver
    if drivers._active is not None or drivers._default is not None:
        drivers._active = drivers._default = None
        _forget_compiled_kernels()


def _forget_compiled_kernels() -> None:
    for each in gc.get_objects():
        # `isinstance` would wake lazy proxies.
        if issubclass(type(each), triton.JITFunction):
            getattr(each, "device_caches", {}).clear()
