"""The libraries, and their workloads by name. Listing them imports no library."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping

#: Calls a library, with tensors that it makes on PyTorch's default device.
Workload = Callable[[], object]

#: Each module of `workloads`, and the package that it needs.
LIBRARIES = {
    "liger": "liger_kernel",
    "fla": "fla",
    "gems": "flag_gems",
    "mamba": "mamba_ssm",
    "vllm": "vllm",
    "inductor": "torch",
}
#: How the workers are shared out. Long workloads should begin early, and short ones fill the end.
SHARES = {"liger": 1, "fla": 6, "gems": 3, "mamba": 2, "vllm": 1, "inductor": 3}


def get_workloads(library: str, small: bool) -> Mapping[str, Workload]:
    module = importlib.import_module(f"{__package__}.workloads.{library}")
    return getattr(module, "SMALL_WORKLOADS", {}) if small else dict(module.WORKLOADS)
