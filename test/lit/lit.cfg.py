"""Configures lit for the .mlir tests: `lit test/lit [-Dbin=FOLDER]`."""

import os
import sys
from pathlib import Path

import lit.formats

config = globals()["config"]
parameters = globals()["lit_config"].params

tests = Path(__file__).resolve().parent
sys.path.insert(0, str(tests.parent))
from support.locations import find_bin_folder, find_llvm_folder, find_ptxas  # noqa: E402

tools = Path(parameters.get("bin") or find_bin_folder()).resolve()

config.name = "kernelopt"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["Inputs"]
# The path of the checkout may have spaces.
config.substitutions += [(rf"%{name}\b", f'"%{name}"') for name in "sSt"]
config.test_source_root = str(tests)
config.test_exec_root = str(tools.parent / "test" / "lit")

folders = [str(tools), str(find_llvm_folder()), config.environment["PATH"]]
if ptxas := find_ptxas():
    config.available_features.add("ptxas")
    folders.insert(1, str(ptxas.parent))
config.environment["PATH"] = os.pathsep.join(folders)
for name in os.environ:
    if name in ("CUDA_HOME", "CUDA_PATH", "KERNELOPT_LIBDEVICE") or "KERNELOPT_BUG_" in name:
        config.environment[name] = os.environ[name]
