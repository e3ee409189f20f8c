"""The half of a Triton back end that knows the device: a GPU, or else the simulator."""

from __future__ import annotations

import contextvars
import functools
import os
import sys
import time
import types
from collections.abc import Callable, Sequence
from typing import Any

from triton.backends import backends
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.driver import CudaDriver

from kernelopt import _native
from kernelopt.errors import LaunchError
from kernelopt.runtime import devices
from kernelopt.triton_backend import launcher, settings, summary
from kernelopt.triton_backend.compiler import TOO_LARGE

Launcher = Callable[..., None]

_MOST_THREADS = 1024
#: What Triton says of an H100, which is what the simulator models.
_SIMULATED_PROPERTIES = {
    "max_shared_mem": 227 << 10,
    "max_num_regs": 1 << 16,
    "multiprocessor_count": 132,
    "warpSize": 32,
    "sm_clock_rate": 1_980_000,
    "mem_clock_rate": 2_619_000,
    "mem_bus_width": 5120,
}
#: Set while Triton's tuner tries a config on the simulator.
_is_trial = contextvars.ContextVar("is_trial", default=False)


class Driver(CudaDriver):  # type: ignore[misc]
    """Triton and Inductor ask for this class, and get the subclass that suits the machine."""

    def __new__(cls) -> Driver:
        chosen = _GpuDriver if CudaDriver.is_active() else _SimulatorDriver
        return object.__new__(chosen)

    @staticmethod
    def is_active() -> bool:
        """Triton wants exactly one active driver, so the simulator gives way to another's GPU."""
        others = (each.driver for each in backends.values() if each.driver is not Driver)
        return bool(CudaDriver.is_active()) or not any(each.is_active() for each in others)

    def _make_launcher(self, source: Any, metadata: Any) -> Launcher:
        # A worker that the back end did not reach leaves no status.
        status = getattr(metadata, "kernelopt_status", None)
        if status == "checked":
            return self._make_checked_launcher(source)
        if status in TOO_LARGE:
            raise launcher.TooLarge(metadata.kernelopt_refusal, status)
        if status is None and not settings.get().fallback:
            raise LaunchError(
                f"'{metadata.name}' was compiled by Triton's own back end, in a process that "
                "kernelopt did not reach; with --fallback it runs unchecked"
            )
        reason = getattr(metadata, "kernelopt_refusal", "another process compiled it")
        launch = self._make_unchecked_launcher(source, metadata, reason)
        location = getattr(metadata, "kernelopt_location", "")
        note = functools.cache(lambda: summary.note_unchecked(metadata.name, location, reason))

        def launch_and_note(*arguments: Any) -> None:
            launch(*arguments)
            note()

        return launch_and_note

    def _make_checked_launcher(self, source: Any) -> Launcher:
        raise NotImplementedError

    def _make_unchecked_launcher(self, source: Any, metadata: Any, reason: str) -> Launcher:
        raise NotImplementedError


class _GpuDriver(Driver):
    def __init__(self) -> None:
        super().__init__()
        self.utils: Any = _GpuUtils(self.utils)
        self._their_launcher: Callable[[Any, Any], Launcher] = self.launcher_cls
        self.launcher_cls: Callable[[Any, Any], Launcher] = self._make_launcher

    def _make_checked_launcher(self, source: Any) -> Launcher:
        launch = launcher.make_launcher(source, self.get_current_device())
        if os.environ.get("CUDA_LAUNCH_BLOCKING") != "1":
            return launch

        def launch_and_wait(*arguments: Any) -> None:
            launch(*arguments)
            torch = sys.modules.get("torch")
            if not (torch and torch.cuda.is_current_stream_capturing()):
                devices.synchronize()

        return launch_and_wait

    def _make_unchecked_launcher(self, source: Any, metadata: Any, reason: str) -> Launcher:
        return self._their_launcher(source, metadata)


class _GpuUtils:
    """Triton's own, but for the binaries that are ours."""

    def __init__(self, theirs: Any) -> None:
        self._theirs = theirs

    def __getattr__(self, name: str) -> Any:
        return getattr(self._theirs, name)

    def load_binary(self, name: str, binary: bytes, shared_bytes: int, device: int) -> Any:
        if binary.startswith(b"\x7fELF"):
            return self._theirs.load_binary(name, binary, shared_bytes, device)
        function = launcher.Function(binary, device)
        registers, local_bytes = function.load_first().function.get_usage()
        return function, function, registers, local_bytes // 4, _MOST_THREADS

    def unload_module(self, module: object) -> None:
        if not isinstance(module, launcher.Function):
            self._theirs.unload_module(module)


class _SimulatorDriver(Driver):
    is_simulated = True

    def __init__(self) -> None:
        """Triton's own would need the CUDA driver."""
        self.launcher_cls = self._make_launcher
        self.get_current_device = lambda: 0
        self.set_current_device = lambda device: None
        self.get_current_stream = lambda device=None: 0
        self.get_device_capability = lambda device=None: (9, 0)
        self.utils = types.SimpleNamespace(
            load_binary=self._load_binary,
            unload_module=lambda module: None,
            get_device_properties=lambda device: dict(_SIMULATED_PROPERTIES),
            set_printf_fifo_size=lambda size: None,
        )

    def get_current_target(self) -> Any:
        return GPUTarget("cuda", 90, 32)

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_benchmarker(self) -> Callable[..., Any]:
        return _try_config

    def get_device_interface(self) -> Any:
        """What `triton.testing.do_bench` uses of `torch.cuda`."""
        return types.SimpleNamespace(Event=_HostEvent, synchronize=lambda device=None: None)

    def get_empty_cache_for_benchmark(self) -> None:
        return None

    def clear_cache(self, cache: None) -> None:
        pass

    @staticmethod
    def _load_binary(name: str, binary: bytes, shared_bytes: int, device: int) -> Any:
        # Only an assembler counts registers, so this is the most that any block size allows.
        function = launcher.Function(binary, _native.SIMULATOR)
        return function, function, (1 << 16) // _MOST_THREADS, 0, _MOST_THREADS

    def _make_checked_launcher(self, source: Any) -> Launcher:
        launch = launcher.make_launcher(source, _native.SIMULATOR)
        return lambda *arguments: None if _is_trial.get() else launch(*arguments)

    def _make_unchecked_launcher(self, source: Any, metadata: Any, reason: str) -> Launcher:
        if tag := next((each for each in TOO_LARGE if f"[{each}]" in reason), None):
            raise launcher.TooLarge(reason, tag)
        raise LaunchError(
            f"'{metadata.name}' cannot fall back on Triton's own compiler without a GPU\n{reason}"
        )


def _try_config(
    launch: Callable[[], object], *, quantiles: Sequence[float] | None = None, **_: object
) -> float | list[float]:
    """The simulator's time says nothing, so every config that loads ties, and the first wins."""
    token = _is_trial.set(True)
    try:
        launch()
    finally:
        _is_trial.reset(token)
    return 1.0 if quantiles is None else [1.0] * len(quantiles)


class _HostEvent:
    def __init__(self, enable_timing: bool = False) -> None:
        self._seconds = 0.0

    def record(self) -> None:
        self._seconds = time.perf_counter()

    def elapsed_time(self, end: _HostEvent) -> float:
        return 1e3 * (end._seconds - self._seconds)
