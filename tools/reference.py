"""Writes docs/reference from the TableGen files, with mlir-tblgen.

usage: reference.py [--check]     (--check writes nothing, and fails if a page is stale)
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "include" / "kernel"
LLVM = Path("/usr/lib/llvm-22")
NOTICE = "<!-- `tools/dev format` generates this from the .td files in include/kernel. -->"
#: The folders that have passes, in the order in which those run.
STAGES = ("Triton", "Transforms", "Checks", "Schedule", "Verify", "Conversion", "Workarounds")


def generate(source: Path, *flags: str) -> str:
    command = [f"{LLVM}/bin/mlir-tblgen", f"-I{LLVM}/include", f"-I{SOURCES.parent}", *flags]
    text = subprocess.check_output([*command, source], text=True)
    # What only C++ code needs, and a marker that only MLIR's web site expands.
    text = re.sub(r"^(<!--|\[TOC\]|Traits:|Interfaces:|Effects:).*\n", "", text, flags=re.MULTILINE)
    return re.sub(r"^(### `.*`) \(.*\)$", r"\1", text, flags=re.MULTILINE)


def add_contents(text: str) -> str:
    """A link to each op or pass, before the first section."""
    names = re.findall(r"^### `(.*)`$", text, re.MULTILINE)
    links = " ·\n".join(f"[`{name}`](#{name.replace('.', '')})" for name in names)
    return text.replace("\n## ", f"\n{links}\n\n## ", 1)


def describe_passes() -> str:
    unlisted = {path.parent.name for path in SOURCES.glob("*/Passes.td")} - set(STAGES)
    sections = (
        f"\n## {stage}\n" + generate(SOURCES / stage / "Passes.td", "-gen-pass-doc")
        for stage in (*STAGES, *sorted(unlisted))
    )
    return (
        "# Passes\n\nEach is a flag of `kernel-opt`. [Architecture](../architecture.md) gives "
        "their order, and\n[Tools](../tools.md#kernel-opt) the pipelines that run them.\n"
    ) + "".join(sections).replace("### `-", "### `--")


def make_pages() -> dict[str, str]:
    dialects = SOURCES / "Dialect"
    pages = {
        "kernel.md": generate(dialects / "AllOps.td", "-gen-dialect-doc", "-dialect=kernel"),
        "sched.md": generate(dialects / "SchedOps.td", "-gen-dialect-doc", "-dialect=sched"),
        "ptx.md": generate(dialects / "PTX.td", "-gen-dialect-doc", "-dialect=ptx"),
        "passes.md": describe_passes(),
    }
    return {
        name: re.sub(r"\n{3,}", "\n\n", f"{NOTICE}\n\n{add_contents(text).strip()}\n")
        for name, text in pages.items()
    }


def main() -> int:
    if sys.argv[1:] not in ([], ["--check"]):
        sys.exit(__doc__)
    status = 0
    for name, text in make_pages().items():
        path = ROOT / "docs" / "reference" / name
        if not sys.argv[1:]:
            path.write_text(text, encoding="utf-8")
        elif not path.exists() or path.read_text(encoding="utf-8") != text:
            print(f"docs/reference/{name} is stale; run `tools/dev format`")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
