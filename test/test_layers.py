"""Dependencies point the way that the table in docs/architecture.md says."""

import re

import pytest

from locations import ROOT

FOLDERS = sorted(path.name for path in (ROOT / "lib").iterdir() if path.is_dir())


def read_table():
    """For each folder, all those that it may use."""
    allowed = {}
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    for row in page.split("| Folder of `lib/` |")[1].split("\n\n")[0].splitlines()[2:]:
        _, names, _, uses, _ = row.split("|")
        is_open = uses.strip() in ("the above", "all")
        direct = [name for name in allowed if is_open or name in uses]
        for name in re.findall(r"\w+", names):
            allowed[name] = {name}.union(*(allowed[each] for each in direct))
    return allowed


def find_includes(folder):
    files = [*ROOT.glob(f"lib/{folder}/**/*.*"), *ROOT.glob(f"include/kernel/{folder}/*.*")]
    pattern = re.compile(r'^#?include ["<](.*)[">]', re.MULTILINE)
    return {
        (file.name, name) for file in files for name in pattern.findall(file.read_text("utf-8"))
    }


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_includes_only_what_it_may(folder):
    prefixes = tuple(f"kernel/{each}/" for each in read_table()[folder])
    for file, name in find_includes(folder):
        assert not name.startswith("../"), file
        assert not name.startswith("kernel/") or name.startswith(prefixes), file
        assert not name.startswith("z3") or folder == "Prover", file
        assert not name.startswith(("llvm/", "mlir/")) or folder != "Runtime", file
