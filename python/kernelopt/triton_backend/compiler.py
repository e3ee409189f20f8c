"""The half of a Triton back end that compiles.

Triton runs a list of stages, caches what each gives, and calls the last result the binary. Ours
have the names of its own, so that one list serves a kernel that falls back too:

    stage       checked kernel                  kernel that falls back
    ttir        Triton's, though the raw IR is what kernelopt reads
    ttgir       compiles the first variant      Triton's
    llir        nothing                         Triton's
    ptx         that variant's PTX              Triton's
    kernelopt   the `Program`                   Triton's cubin

No result is called a cubin, so nothing that bypasses the launcher finds one to launch.
"""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Callable
from typing import Any

import triton
from triton.backends.compiler import Language
from triton.backends.nvidia.compiler import CUDABackend

import kernelopt
from kernelopt import _native
from kernelopt.errors import CompileError
from kernelopt.runtime.compiled import CompiledKernel
from kernelopt.triton_backend import program, settings
from kernelopt.triton_backend.program import Passing, Program

Stage = Callable[[Any, dict[str, Any]], Any]

_BINARY = "kernelopt"
_MOST_WARPS = 32
#: The tags of bugs in a kernel, which falling back would only hide.
_BUGS = frozenset(
    {
        "out-of-bounds",
        "speculative-load",
        "uninitialized-read",
        "misaligned-vector",
        "cluster-race",
        "race",
    }
)
#: The tags of kernels that smaller blocks may mend, so that a tuner should go on to others.
TOO_LARGE = frozenset({"shared-capacity", "limit"})
#: The targets, newest first, each after the least compute capability that runs its PTX.
_TARGETS = ((120, "sm_120"), (100, "sm_100"), (90, "sm_90a"), (89, "sm_89"), (0, "sm_80"))
#: The KiB of shared memory that a block may have. With these, a process that has no context makes
#: the very request that a launch will, which then finds the variant in the cache.
_SHARED_KIB = {80: 163, 86: 99, 87: 163, 89: 99, 90: 227, 100: 227, 103: 227, 120: 99, 121: 99}


class Backend(CUDABackend):  # type: ignore[misc]
    """Libraries see the target "cuda", and Triton's front end gets its usual options."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.binary_ext = _BINARY

    def hash(self) -> str:
        ours = f"kernelopt-{kernelopt.__version__}-{_native.BUILD_ID}-{self.target.arch}"
        # The tuner's cache has this key too, and the simulator's choices must not reach a GPU.
        if getattr(triton.runtime.driver._active, "is_simulated", False):
            ours += "-simulated"
        return f"{ours}-{super().hash()}" if settings.get().fallback else ours

    def parse_options(self, given: dict[str, Any]) -> Any:
        options = super().parse_options(given)
        # Without `debug`, Triton writes the tests for overflow and then leaves out their asserts.
        return options if options.debug else dataclasses.replace(options, sanitize_overflow=False)

    def add_stages(self, stages: dict[str, Stage], options: Any, language: Any) -> None:
        theirs: dict[str, Stage] = {}
        super().add_stages(theirs, options, language)
        capability = self._parse_arch(options.arch)
        compilation = _Compilation(theirs, options, capability, language == Language.GLUON)
        for name in theirs:
            stages[_BINARY if name == "cubin" else name] = functools.partial(compilation.run, name)


class _Compilation:
    """One kernel's way through the stages.

    It leaves three fields in the metadata, for the launcher: `kernelopt_status`, which is
    "checked", "unchecked" or the tag of a kernel that is too large; `kernelopt_refusal`, the
    error behind either of the last two; and `kernelopt_location`.
    """

    def __init__(
        self, theirs: dict[str, Stage], options: Any, capability: int, is_gluon: bool
    ) -> None:
        self._theirs, self._options, self._is_gluon = theirs, options, is_gluon
        self._arch = next(name for least, name in _TARGETS if capability >= least)
        self._shared_bytes = _SHARED_KIB.get(capability, 0) << 10
        self._raw = ""
        #: What the stage before gave. A stage gets anything else from a file, or an override.
        self._last: object = None
        #: What each later stage gives; None until that is settled, and empty for Triton's own.
        self._results: dict[str, str | bytes] | None = None

    def run(self, stage: str, module: Any, metadata: dict[str, Any]) -> Any:
        is_foreign = module is not self._last
        if stage in ("ttir", "glir"):
            self._raw = str(module)
        elif self._results is None or (self._results and is_foreign):
            ir = str(module) if is_foreign else self._raw
            metadata["kernelopt_location"] = program.locate(ir)
            self._results = self._settle(stage, module, ir, metadata)
        self._last = (
            self._results[stage] if self._results else self._theirs[stage](module, metadata)
        )
        return self._last

    def _settle(
        self, stage: str, module: Any, ir: str, metadata: dict[str, Any]
    ) -> dict[str, str | bytes]:
        try:
            self._expect_readable(stage, ir)
            whole = Program(ir, triton.__version__, self._get_options())
            request = whole.make_request(Passing(), overlapping=0, guarded=False)
            request = request._replace(arch=self._arch, shared_bytes=self._shared_bytes)
            kernel = CompiledKernel(request, program.warned)
        except CompileError as error:
            if error.tag in _BUGS:
                raise
            if settings.get().fallback:
                metadata.update(kernelopt_status="unchecked", kernelopt_refusal=str(error))
                return {}
            if error.tag not in TOO_LARGE:
                remedy = "note: with --fallback, Triton's own compiler runs this kernel, unchecked"
                raise CompileError(f"{error}\n{remedy}", tag=error.tag) from None
            # As in Triton, it is loading such a kernel that fails, and so the failure is cached.
            needed = re.search(r"needs (\d+) bytes", str(error))
            metadata.update(kernelopt_status=error.tag, kernelopt_refusal=str(error))
            _describe(metadata, module.get_entry_func_name(), int(needed[1]) if needed else 0)
            return _make_results("", b"")
        metadata.update(kernelopt_status="checked", kernelopt_refusal="")
        _describe(metadata, kernel.name, kernel.description["shared_bytes"])
        return _make_results(kernel.ptx, whole.encode())

    def _expect_readable(self, stage: str, ir: str) -> None:
        place = f"{location}:1: " if (location := program.locate(ir)) else ""
        if self._is_gluon or stage != "ttgir":
            what = "is written in Gluon" if self._is_gluon else "is given as IR later than TTIR"
            raise CompileError(
                f"{place}error: the kernel {what}, which kernelopt does not read [unsupported]"
            )
        if self._options.num_warps > _MOST_WARPS:
            raise CompileError(
                f"{place}error: the kernel asks for {self._options.num_warps} warps, and a block "
                f"has at most {_MOST_WARPS} [limit]"
            )

    def _get_options(self) -> dict[str, int | bool]:
        options = self._options
        registers = {} if options.maxnreg is None else {"maxnreg": int(options.maxnreg)}
        return registers | {
            "num_warps": int(options.num_warps),
            "num_stages": max(int(options.num_stages), 1),
            "num_ctas": int(options.num_ctas),
            "fp_fusion": bool(options.enable_fp_fusion),
            "cooperative": bool(options.launch_cooperative_grid),
            "pdl": bool(options.launch_pdl),
        }


def _describe(metadata: dict[str, Any], name: str, shared_bytes: int) -> None:
    """Gives the fields that Triton's own stages do."""
    metadata.update(name=name, shared=shared_bytes, tmem_size=0, tensordesc_meta=[])
    for kind in ("global", "profile"):
        metadata.update({f"{kind}_scratch_size": 0, f"{kind}_scratch_align": 1})


def _make_results(ptx: str, binary: bytes) -> dict[str, str | bytes]:
    absent = "// kernelopt has no such stage.\n"
    return {"ttgir": absent, "llir": absent, "ptx": ptx, "cubin": binary}
