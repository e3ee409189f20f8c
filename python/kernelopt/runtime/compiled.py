"""A kernel that has been compiled for one choice of types and constants."""

from __future__ import annotations

import functools
import json
import warnings
from typing import Any

from kernelopt import _native
from kernelopt.errors import CompileError, CompileWarning
from kernelopt.frontend import quote_source
from kernelopt.runtime import cache

STAGES = ("source", "checked", "scheduled", "lowered", "nvvm")


class CompiledKernel:
    """What a launch returns. It shows what the compiler made, and needs no GPU."""

    def __init__(
        self, name: str, source: str, arch: str, *, for_simulator: bool, optimistic: bool
    ) -> None:
        self.name = name
        self.source = source
        self.arch = arch
        self._for_simulator = for_simulator
        self._optimistic = optimistic
        self._artifacts = self._compile(for_simulator=for_simulator, keep_stages=False)
        if diagnostics := self._artifacts["diagnostics"]:
            warnings.warn(quote_source(_decode(diagnostics)), CompileWarning, stacklevel=1)

    def __repr__(self) -> str:
        return f"<compiled kernel {self.name} for {self.arch}>"

    @property
    def code(self) -> bytes:
        """What its device loads."""
        return self._artifacts["code"]

    @property
    def description_json(self) -> str:
        return _decode(self._artifacts["description"])

    @functools.cached_property
    def description(self) -> dict[str, Any]:
        """All that the launcher knows of it."""
        return dict(json.loads(self.description_json)["kernels"][0])

    @functools.cached_property
    def report(self) -> dict[str, Any]:
        """Its buffers, barriers, guards, launch checks and vector widths."""
        return dict(json.loads(self._artifacts["report"])["kernels"][0])

    @property
    def ptx(self) -> str:
        return _decode(self._stages["code"] if self._for_simulator else self.code)

    def ir(self, stage: str = "scheduled") -> str:
        """Its MLIR after one of `STAGES`."""
        if stage not in STAGES:
            raise ValueError(f"there is no stage {stage!r}; the stages are {', '.join(STAGES)}")
        return self.source if stage == "source" else _decode(self._stages[stage])

    @functools.cached_property
    def asm(self) -> dict[str, str]:
        """The IR of every stage, and "ptx"."""
        return {**{stage: self.ir(stage) for stage in STAGES}, "ptx": self.ptx}

    @functools.cached_property
    def _stages(self) -> dict[str, bytes]:
        # Printing them would slow every compile, so asking compiles again.
        return self._compile(for_simulator=False, keep_stages=True)

    def _compile(self, *, for_simulator: bool, keep_stages: bool) -> dict[str, bytes]:
        request = (self.source, self.arch, for_simulator, self._optimistic, keep_stages)
        key = cache.make_key(_native.BUILD_ID, *request)
        if artifacts := cache.load(key):
            return artifacts
        artifacts = _native.compile(*request)
        if not artifacts["code"]:
            raise CompileError(quote_source(_decode(artifacts["diagnostics"])))
        cache.store(key, artifacts)
        return artifacts


def _decode(text: bytes) -> str:
    return text.decode(errors="backslashreplace").rstrip("\n")
