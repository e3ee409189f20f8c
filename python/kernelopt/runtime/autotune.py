"""Decorators that choose a kernel's constants: by timing, or by a rule."""

from __future__ import annotations

import abc
import dataclasses
import pkgutil
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any, SupportsIndex

from kernelopt.errors import CompileError, LaunchError
from kernelopt.runtime.compiled import CompiledKernel
from kernelopt.runtime.jit import Grid, JITFunction, find_by_name

Named = dict[str, Any]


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


class Chooser(abc.ABC):
    """Launches the kernel that it wraps with more keywords than it was given."""

    def __init__(self, fn: JITFunction | Chooser) -> None:
        if not isinstance(fn, JITFunction | Chooser):
            raise TypeError(f"put @kernelopt.jit below this decorator; it was given {fn!r}")
        self.fn = fn
        self.__name__: str = fn.__name__
        self.__doc__ = fn.__doc__
        self.arg_names: list[str] = fn.arg_names
        self.defaults: Named = (
            fn.defaults
            if isinstance(fn, Chooser)
            else {
                name: each.default
                for name, each in fn.signature.parameters.items()
                if each.default is not each.empty
            }
        )

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """Pickles by name if it decorates a definition at the top of a module."""
        kernel = self.fn
        while isinstance(kernel, Chooser):
            kernel = kernel.fn
        if find_by_name(kernel) is self:
            return pkgutil.resolve_name, (f"{kernel.__module__}:{kernel.__qualname__}",)
        return super().__reduce_ex__(protocol)

    def __getitem__(self, grid: Grid) -> Callable[..., CompiledKernel]:
        return types.MethodType(self._launch, grid)

    def run(self, *args: Any, grid: Grid, warmup: bool = False, **kwargs: Any) -> CompiledKernel:
        return self.compile(*args, **kwargs) if warmup else self._launch(grid, *args, **kwargs)

    def measure(self, *args: Any, grid: Grid, **kwargs: Any) -> float | None:
        return self.fn.measure(*args, grid=grid, **self._choose(grid, args, kwargs))

    def compile(self, *args: Any, **kwargs: Any) -> CompiledKernel:
        return self.fn.compile(*args, **self._choose(None, args, kwargs))

    def warmup(self, *args: Any, grid: Grid | None = None, **kwargs: Any) -> CompiledKernel:
        return self.compile(*args, **kwargs)

    def _launch(self, grid: Grid, /, *args: Any, **kwargs: Any) -> CompiledKernel:
        return self.fn[grid](*args, **self._choose(grid, args, kwargs))

    def _name(self, args: tuple[Any, ...], kwargs: Named) -> Named:
        named = self.defaults | kwargs
        named.update(zip(self.arg_names, args, strict=False))
        return named

    @abc.abstractmethod
    def _choose(self, grid: Grid | None, args: tuple[Any, ...], kwargs: Named) -> Named:
        """All keywords for the wrapped kernel. With no grid, nothing may run."""


class Heuristics(Chooser):
    def __init__(
        self, fn: JITFunction | Chooser, values: Mapping[str, Callable[[Named], Any]]
    ) -> None:
        super().__init__(fn)
        self.values = values

    def _choose(self, grid: Grid | None, args: tuple[Any, ...], kwargs: Named) -> Named:
        named = self._name(args, kwargs)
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
        cache_results: bool = False,
    ) -> None:
        """The last four tell Triton how to time, and do nothing here."""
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

    def _choose(self, grid: Grid | None, args: tuple[Any, ...], kwargs: Named) -> Named:
        named = self._name(args, kwargs)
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
                config = self._tune(configs, grid, args, kwargs)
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
            config.pre_hook(self._name(args, chosen))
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

    def _tune(
        self, configs: list[Config], grid: Grid, args: tuple[Any, ...], kwargs: Named
    ) -> Config:
        for name in self._reset_to_zero:
            if (tensor := self._name(args, kwargs).get(name)) is not None:
                tensor[...] = 0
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
                return config
            timings[config] = seconds
        if not timings:
            raise refusals[0]
        self.configs_timings = timings
        return min(timings, key=timings.__getitem__)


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
