"""Configures lit for the plugin's tests. CMakeLists.txt gives the parameters."""

import os
from pathlib import Path

import lit.formats

config = globals()["config"]
parameters = globals()["lit_config"].params
plugin = Path(parameters["plugin"])

config.name = "stream-outputs"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_exec_root = str(plugin.parent / "test")
config.substitutions += [("%plugin", f'"--load-pass-plugin={plugin}"'), (r"%s\b", '"%s"')]
config.environment["PATH"] = os.pathsep.join(
    [parameters["tools"], parameters["llvm"], config.environment["PATH"]]
)
