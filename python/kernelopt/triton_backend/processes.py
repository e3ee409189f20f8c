"""Arranging that this process and its children use the back end, should they import Triton."""

from __future__ import annotations

import os
import sys
import tempfile

from kernelopt.runtime import arguments
from kernelopt.runtime.races import VARIABLE as RACES_VARIABLE
from kernelopt.runtime.races import Races, expect_races
from kernelopt.triton_backend import settings
from kernelopt.triton_backend import summary as summaries
from kernelopt.triton_backend.startup import kernelopt_triton_hook

_STARTUP = os.path.dirname(kernelopt_triton_hook.__file__)
_CACHE_TAG = "kernelopt"


def prepare(
    *,
    fallback: bool | None,
    bounds: arguments.Bounds | None,
    summary: str | os.PathLike[str] | None,
    races: Races | None = None,
    anew: bool = False,
) -> None:
    """With `anew`, this process has a summary of its own even if its parent has one."""
    now = settings.get()
    bounds = arguments.expect_bounds(now.bounds if bounds is None else bounds)
    if chosen := expect_races(races):
        os.environ[RACES_VARIABLE] = chosen
    journals = now.journals
    if anew or summary is not None or not journals:
        journals = list(dict.fromkeys([*journals, summaries.begin(summary)]))
    fallback = now.fallback if fallback is None else bool(fallback)
    settings.put(settings.Settings(fallback, bounds, journals))
    _reach_children()
    _set_inductor_apart()
    kernelopt_triton_hook.watch_imports()


def _reach_children() -> None:
    path = os.environ.get("PYTHONPATH", "")
    if path.split(os.pathsep)[0] != _STARTUP:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (_STARTUP, path)))
    # Inductor makes its workers' PYTHONPATH of this list, whose head is the script's folder.
    if _STARTUP not in sys.path:
        sys.path.insert(0 if sys.flags.safe_path else 1, _STARTUP)


def _set_inductor_apart() -> None:
    """Inductor must neither launch cubins by itself, nor reuse what an ordinary run has cached.

    Triton's own cache needs nothing, since its keys include `Backend.hash`.
    """
    os.environ["TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER"] = "0"
    if config := sys.modules.get("torch._inductor.config"):
        config.use_static_cuda_launcher = False  # type: ignore[attr-defined]

    # The tag serves a program that chooses the folder later. The folder keeps Inductor's
    # timings apart too, whose keys have no tag.
    compiler: object = sys.modules.get("torch.compiler.config")
    tag = getattr(compiler, "cache_key_tag", os.environ.get("TORCH_COMPILE_CACHE_KEY_TAG", ""))
    tag = os.environ["TORCH_COMPILE_CACHE_KEY_TAG"] = tag.removesuffix(_CACHE_TAG) + _CACHE_TAG
    if compiler:
        compiler.cache_key_tag = tag  # type: ignore[attr-defined]
    default = os.path.join(tempfile.gettempdir(), f"torchinductor_{os.getuid()}")
    folder = os.environ.get("TORCHINDUCTOR_CACHE_DIR") or default
    if os.path.basename(folder) != _CACHE_TAG:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.path.join(folder, _CACHE_TAG)
