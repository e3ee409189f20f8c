"""What the README and the dialect's page show is what the tools do."""

import re
import subprocess
import sys
import tomllib

import numpy as np

from support.harness import Status
from support.locations import ROOT
from support.manual import get_blocks


def test_the_python_example_runs(tmp_path):
    script = tmp_path / "example.py"
    script.write_text("\n".join(get_blocks("README.md", "python")))
    subprocess.run([sys.executable, script], check=True)


def test_installing_brings_what_the_example_and_the_references_import():
    references = (ROOT / "python/kernelopt/ops/reference").glob("*.py")
    source = "\n".join([*get_blocks("README.md", "python"), *(p.read_text() for p in references)])
    imported = set(re.findall(r"^(?:import|from) (\w+)", source, re.MULTILINE))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {re.match(r"\w+", each)[0] for each in project["dependencies"]}
    assert imported - sys.stdlib_module_names - {"kernelopt"} == declared


def test_the_error_is_quoted_exactly(tools):
    outcome = tools.opt(ROOT / "docs/examples/select-bug.mlir", "--kernel-check")
    outcome.expect(Status.REFUSED_BY_COMPILER, "speculative-load")
    for line in get_blocks("README.md", "")[0].splitlines():
        assert line in outcome.stderr


def test_the_dialect_example_reverses(tools):
    x = np.arange(1, 101, dtype=np.int32)
    _, out = tools.run(get_blocks("docs/dialect.md", "mlir")[0], x, np.ones(128, np.int32))
    assert (out == np.pad(x, (0, 28))[::-1]).all()
