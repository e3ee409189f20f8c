"""A kernel that has been compiled for one choice of types and constants."""

from __future__ import annotations

import json
import os
import re
import warnings
from typing import Any, NamedTuple

from kernelopt import _native, forks
from kernelopt.errors import CompileError, CompileWarning, PerformanceWarning
from kernelopt.frontend import quote_source
from kernelopt.runtime import cache, files, serving
from kernelopt.runtime.races import get_number

STAGES = ("source", "checked", "scheduled", "lowered", "nvvm")


class Request(NamedTuple):
    """All that a compile depends on, but the compiler. See `KernelCompileOptions`."""

    source: str
    arch: str
    source_name: str = "<source>"
    kernel: str = ""
    for_simulator: bool = False
    guard_unproved: bool = False
    optimistic: bool = False
    keep_stages: bool = False
    report_page: bool = False
    cubin: bool = False
    ptxas: str = ""
    audit: bool = False
    shared_bytes: int = 0
    launches: tuple[int, ...] = ()
    check: str | None = None
    races: int = 0


class CompiledKernel:
    """What a launch returns. It shows what the compiler made, and needs no GPU."""

    def __init__(self, request: Request, warned: set[str] | None = None) -> None:
        """`warned` holds the warnings that other variants of the kernel have given."""
        if not serving.may_compile():
            name = re.search(r'\.func (?:public )?@"?([^("\s]+)', request.source)
            kernel = f"{request.kernel or name[1]}()" if name else "a kernel"
            raise serving.refuse_compile(kernel, "no launch in a warm-up has loaded this variant")
        self.source = request.source
        self.arch = request.arch
        self._request = request
        self._artifacts = _compile(request)
        kernels = json.loads(self.description_json)["kernels"]
        if len(kernels) > 1:
            names = ", ".join(each["name"] for each in kernels)
            raise CompileError(f"error: the source has several kernels; name one of {names}")
        #: All that the launcher knows of it.
        self.description: dict[str, Any] = kernels[0]
        self.name: str = self.description["name"]
        self._warned = set() if warned is None else warned
        _warn(_decode(self._artifacts["diagnostics"]), self._warned, CompileWarning)

    def __repr__(self) -> str:
        return f"<compiled kernel {self.name} for {self.arch}>"

    @property
    def code(self) -> bytes:
        """What its device loads."""
        return self._artifacts["code"]

    @property
    def description_json(self) -> str:
        return _decode(self._artifacts["description"])

    @forks.cached_property
    def report(self) -> dict[str, Any]:
        """Its buffers, barriers, guards, launch checks and vector widths."""
        return dict(json.loads(self._artifacts["report"])["kernels"][0])

    @forks.cached_property
    def races(self) -> list[dict[str, Any]]:
        """For each tensor that it writes, whether its blocks are proved not to race there."""
        if "races" in self.report:
            return list(self.report["races"])
        request = self._request._replace(audit=False, races=get_number("report"))
        return list(json.loads(_compile(request)["report"])["kernels"][0]["races"])

    def warn_of_dropped_stages(self) -> None:
        """Gives a `PerformanceWarning` for each load that has fewer stages than were asked for."""
        for each in self.report["declined"]:
            if "asked_stages" in each:
                place = f"{each['location']}: " if each["location"] else ""
                text = (
                    f"{place}warning: this load has {each['stages']} of the "
                    f"{each['asked_stages']} stages that were asked for; {each['reason']}"
                )
                note = f"\n{place}note: {each['remedy']}" if each["remedy"] else ""
                _warn(text + note, self._warned, PerformanceWarning)

    @property
    def ptx(self) -> str:
        return _decode(self._stages["code"] if self._request.for_simulator else self.code) + "\n"

    def ir(self, stage: str = "scheduled") -> str:
        """Its MLIR after one of `STAGES`."""
        if stage not in STAGES:
            raise ValueError(f"there is no stage {stage!r}; the stages are {', '.join(STAGES)}")
        return self.source if stage == "source" else _decode(self._stages[stage])

    @forks.cached_property
    def asm(self) -> dict[str, str]:
        """The IR of every stage, and "ptx"."""
        return {**{stage: self.ir(stage) for stage in STAGES}, "ptx": self.ptx}

    def export(self, path: str | os.PathLike[str], *, ptxas: str | os.PathLike[str] = "") -> None:
        """Writes a `.ptx` or a `.cubin` that the C runtime loads, or the report's `.html`.

        A cubin needs `ptxas`, which is by default that of the CUDA toolkit. With it, the report
        also shows registers and spills.
        """
        suffix = os.path.splitext(path)[1]
        if suffix not in (".ptx", ".cubin", ".html"):
            raise ValueError(f"'{os.fspath(path)}' must end in .ptx, .cubin or .html")
        request = self._request._replace(
            for_simulator=False,
            audit=False,
            check=None,
            report_page=suffix == ".html",
            cubin=suffix == ".cubin",
            ptxas=os.fspath(ptxas),
        )
        # These depend on an assembler and on source files, which no key of the cache covers.
        artifacts = _compile_anew(request)
        files.replace(path, artifacts["page" if request.report_page else "code"])

    @forks.cached_property
    def _stages(self) -> dict[str, bytes]:
        # Printing them would slow every compile, so asking compiles again.
        return _compile(self._request._replace(for_simulator=False, audit=False, keep_stages=True))


def _warn(diagnostics: str, warned: set[str], category: type[Warning]) -> None:
    """Gives each warning, with its notes, unless its first line is in `warned`."""
    for warning in re.split(r"\n(?=.*\bwarning: )", diagnostics):
        heading = warning.partition("\n")[0]
        if heading and heading not in warned:
            warnings.warn(quote_source(warning), category, stacklevel=1)
            warned.add(heading)


def _compile(request: Request) -> dict[str, bytes]:
    key = cache.make_key(_native.BUILD_ID, request)
    if artifacts := cache.load(key):
        return artifacts
    artifacts = _compile_anew(request)
    cache.store(key, artifacts)
    return artifacts


def _compile_anew(request: Request) -> dict[str, bytes]:
    with forks.postponed():
        artifacts = _native.compile(request)
    if not artifacts["code"]:
        raise CompileError(quote_source(_decode(artifacts["diagnostics"])))
    return artifacts


def _decode(text: bytes) -> str:
    return text.decode(errors="backslashreplace").rstrip("\n")
