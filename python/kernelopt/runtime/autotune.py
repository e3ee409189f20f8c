"""Decorators that choose a kernel's constants: by timing, or by a rule."""

from __future__ import annotations

import abc
import dataclasses
import pkgutil
import re
import sys
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, SupportsIndex

from kernelopt import _native
from kernelopt.errors import CompileError, LaunchError
from kernelopt.runtime import arguments, cache, devices
from kernelopt.runtime.compiled import CompiledKernel
from kernelopt.runtime.jit import JITFunction, find_by_name
from kernelopt.runtime.launchable import Grid, Launchable, Named


@dataclasses.dataclass(unsafe_hash=True)
class Config:
    """Values for some constexprs, and options. `pre_hook` is given the arguments by name."""

    kwargs: Named = dataclasses.field(hash=False)
    num_warps: int = 4
    num_stages: int = 3
    num_ctas: int = 1
    maxnreg: int | None = None
    pre_hook: Callable[[Named], object] | None = None

    def all_kwargs(self) -> Named:
        options = {"num_warps": self.num_warps, "num_stages": self.num_stages}
        if self.maxnreg is not None:
            options["maxnreg"] = self.maxnreg
        return {**options, "num_ctas": self.num_ctas, **self.kwargs}


class Chooser(Launchable, abc.ABC):
    """Launches the kernel that it wraps with more keywords than it was given."""

    def __init__(self, fn: JITFunction | Chooser) -> None:
        if not isinstance(fn, JITFunction | Chooser):
            raise TypeError(f"put @kernelopt.jit below this decorator; it was given {fn!r}")
        self.fn = fn
        #: The kernel under all of the decorators.
        self.kernel: JITFunction = fn.kernel if isinstance(fn, Chooser) else fn
        self.__name__ = fn.__name__
        self.__doc__ = fn.__doc__
        self.arg_names = fn.arg_names
        self.defaults = fn.defaults

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """Pickles by name if it decorates a definition at the top of a module."""
        kernel = self.kernel
        if find_by_name(kernel) is self:
            return pkgutil.resolve_name, (f"{kernel.__module__}:{kernel.__qualname__}",)
        return super().__reduce_ex__(protocol)

    def bind(self, grid: Grid, /) -> Callable[..., CompiledKernel]:
        return types.MethodType(self._launch, grid)

    def run(self, *args: Any, grid: Grid, warmup: bool = False, **kwargs: Any) -> CompiledKernel:
        return self.compile(*args, **kwargs) if warmup else self[grid](*args, **kwargs)

    def measure(self, *args: Any, grid: Grid, **kwargs: Any) -> float | None:
        return self.fn.measure(*args, grid=grid, **self._choose(grid, args, kwargs))

    def compile(self, *args: Any, **kwargs: Any) -> CompiledKernel:
        return self.fn.compile(*args, **self._choose(None, args, kwargs))

    def warmup(self, *args: Any, grid: Grid | None = None, **kwargs: Any) -> CompiledKernel:
        return self.compile(*args, **kwargs)

    def _launch(self, grid: Grid, /, *args: Any, **kwargs: Any) -> CompiledKernel:
        return self.fn.bind(grid)(*args, **self._choose(grid, args, kwargs))

    def takes_at_run_time(self, name: str) -> bool:
        return self.kernel.takes_at_run_time(name)

    def compile_choice(self, args: tuple[Any, ...], choice: Named) -> CompiledKernel:
        return self.kernel.compile_choice(args, choice)

    @abc.abstractmethod
    def _choose(self, grid: Grid | None, args: tuple[Any, ...], kwargs: Named) -> Named:
        """All keywords for the wrapped kernel. With no grid, nothing may run."""


class Heuristics(Chooser):
    def __init__(
        self, fn: JITFunction | Chooser, values: Mapping[str, Callable[[Named], Any]]
    ) -> None:
        super().__init__(fn)
        self.values = values

    def list_choices(self, args: tuple[Any, ...], kwargs: Named) -> list[Named]:
        return self.fn.list_choices(args, self._choose(None, args, dict(kwargs)))

    def _choose(self, grid: Grid | None, args: tuple[Any, ...], kwargs: Named) -> Named:
        named = self.name_arguments(args, kwargs)
        for name, rule in self.values.items():
            named[name] = kwargs[name] = rule(named)
        return kwargs


class Autotuner(Chooser):
    """Times each config when it first meets a key, and from then on uses the fastest.

    Trials leave the arguments as they were, so `restore_value` is never needed. A config that
    is refused is passed over. The simulator takes the first that is not.
    """

    def __init__(
        self,
        fn: JITFunction | Chooser,
        configs: Sequence[Config],
        key: Sequence[str],
        prune_configs_by: Mapping[str, Any] | None = None,
        reset_to_zero: Sequence[str] | None = None,
        restore_value: Sequence[str] | None = None,
        warmup: int | None = None,
        rep: int | None = None,
        use_cuda_graph: bool = False,
        cache_results: bool = True,
    ) -> None:
        """`warmup`, `rep` and `use_cuda_graph` tell Triton how to time, and do nothing here."""
        super().__init__(fn)
        for name in (*(reset_to_zero or ()), *(restore_value or ())):
            if name not in self.arg_names:
                raise ValueError(f"{self.__name__}() has no parameter {name!r}")
        self.configs = list(configs) or [Config({})]
        self.keys = tuple(key)
        self.cache: dict[tuple[Any, ...], Config] = {}
        self.best_config: Config | None = None
        #: The seconds that each config took when they were last timed.
        self.configs_timings: dict[Config, float] = {}
        self._pruning = prune_configs_by or {}
        self._reset_to_zero = reset_to_zero or ()
        self._caches_results = cache_results

    def list_choices(self, args: tuple[Any, ...], kwargs: Named) -> list[Named]:
        return [
            choice
            for config in self.configs
            for choice in self.fn.list_choices(args, config.all_kwargs() | kwargs)
        ]

    def _choose(self, grid: Grid | None, args: tuple[Any, ...], kwargs: Named) -> Named:
        named = self.name_arguments(args, kwargs)
        key = (
            *map(named.get, self.keys),
            *[
                (type(each), each.dtype, getattr(each, "is_cuda", None))
                for each in named.values()
                if hasattr(each, "dtype")
            ],
        )
        config = self.cache.get(key)
        if config is None:
            configs = self._prune(named, kwargs)
            if grid is None or len(configs) == 1:
                config = configs[0]
            else:
                config = self._recall_or_tune(key, configs, grid, args, kwargs)
            if grid is not None:
                self.cache[key] = config
        self.best_config = config
        return self._apply(config, args, kwargs, run_hook=grid is not None)

    def _apply(self, config: Config, args: tuple[Any, ...], kwargs: Named, run_hook: bool) -> Named:
        chosen = config.all_kwargs()
        if not chosen.keys().isdisjoint(kwargs):
            both = ", ".join(sorted(chosen.keys() & kwargs))
            raise ValueError(f"{self.__name__}() was given {both}, which its configs choose")
        chosen |= kwargs
        if config.pre_hook and run_hook:
            config.pre_hook(self.name_arguments(args, chosen))
        return chosen

    def _prune(self, named: Named, kwargs: Named) -> list[Config]:
        configs = self.configs
        if prune := self._pruning.get("early_config_prune"):
            configs = list(prune(configs, named, **kwargs))
        if not configs:
            raise ValueError(f"early_config_prune left {self.__name__}() no config")
        if model := self._pruning.get("perf_model"):
            top = self._pruning.get("top_k", 1.0)
            count = max(1, int(top * len(self.configs))) if isinstance(top, float) else top
            configs = sorted(configs, key=lambda each: model(**named | each.all_kwargs()))[:count]
        return configs

    def _recall_or_tune(
        self,
        key: tuple[Any, ...],
        configs: list[Config],
        grid: Grid,
        args: tuple[Any, ...],
        kwargs: Named,
    ) -> Config:
        named = self.name_arguments(args, kwargs)
        for name in self._reset_to_zero:
            if (tensor := named.get(name)) is not None:
                tensor[...] = 0
        # A key holds what was timed, and where. An entry holds the place of the fastest config.
        # Under other constexprs, the config that an earlier process chose may not even compile.
        stored = cache.make_key(
            _native.BUILD_ID,
            self.kernel.cache_key,
            [_spell(each.all_kwargs()) for each in configs],
            _spell({name: x for name, x in named.items() if not self.takes_at_run_time(name)}),
            key,
            _identify_gpu(named.values()),
        )
        if self._caches_results and (entry := cache.load(stored)):
            return configs[int(entry["fastest"])]
        config, was_timed = self._tune(configs, grid, args, kwargs)
        if self._caches_results and was_timed:
            cache.store(stored, {"fastest": b"%d" % configs.index(config)})
        return config

    def _tune(
        self, configs: list[Config], grid: Grid, args: tuple[Any, ...], kwargs: Named
    ) -> tuple[Config, bool]:
        """The best config, and whether timing chose it."""
        timings: dict[Config, float] = {}
        refusals: list[Exception] = []
        for config in configs:
            try:
                seconds = self.fn.measure(
                    *args, grid=grid, **self._apply(config, args, kwargs, run_hook=True)
                )
            except (CompileError, LaunchError) as refusal:
                refusals.append(refusal)
                continue
            if seconds is None:
                return config, False
            timings[config] = seconds
        if not timings:
            raise refusals[0]
        self.configs_timings = timings
        return min(timings, key=timings.__getitem__), True


def _spell(value: object) -> object:
    """What stands for a constant in every process: it leaves out the addresses of objects."""
    if isinstance(value, dict):
        return sorted((str(name), _spell(each)) for name, each in value.items())
    if isinstance(value, tuple | list):
        return [_spell(each) for each in value]
    if isinstance(value, JITFunction):
        return value.cache_key
    return re.sub(" at 0x[0-9a-f]+", "", repr(value))


def _identify_gpu(values: Iterable[Any]) -> object:
    """The model of the first tensor's GPU if PyTorch knows it, and else what the driver tells."""
    for value in values:
        if isinstance(value, tuple):
            if found := _identify_gpu(value):
                return found
        elif getattr(value, "is_cuda", False):
            return sys.modules["torch"].cuda.get_device_name(value.device)
        elif (ordinal := arguments.find_gpu(value)) is not None:
            return devices.get_architecture(ordinal), _native.get_shared_bytes(ordinal)
    return None


def autotune(
    configs: Sequence[Config], key: Sequence[str], **options: Any
) -> Callable[[JITFunction | Chooser], Autotuner]:
    """Times `configs` anew for each value of the `key` arguments and each element type."""
    return lambda fn: Autotuner(fn, configs, key, **options)


def heuristics(
    values: Mapping[str, Callable[[Named], Any]],
) -> Callable[[JITFunction | Chooser], Heuristics]:
    """Computes each of `values` from the other arguments, at every launch."""
    return lambda fn: Heuristics(fn, values)
