"""Each example of docs/errors.md fails as the page shows, and its fix works."""

import re
import shlex

import pytest

from support.locations import ROOT

PAGE = (ROOT / "docs/errors.md").read_text()
EXAMPLE = re.compile(
    r"```mlir\n(.*?)```\s*```console\n(.*?\n)(.*?)```\s*```diff\n(.*?)```", re.DOTALL
)
SECTIONS = dict(re.findall(r"^## `([a-z-]+)`\n(.*?)(?=^## |\Z)", PAGE, re.DOTALL | re.MULTILINE))


def run(tools, text):
    """`text` is a kernel, and then a line with a command."""
    source, _, command = text.rpartition("$ ")
    (tools.scratch / "kernel.mlir").write_text(source)
    return tools.call(*shlex.split(command))


def apply_diff(text, diff):
    old, new = (
        "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] != other)
        for other in "+-"
    )
    assert text.count(old) == 1
    return text.replace(old, new)


@pytest.mark.parametrize("tag", SECTIONS)
def test_examples(tools, monkeypatch, tag):
    monkeypatch.chdir(tools.scratch)
    examples = EXAMPLE.findall(SECTIONS[tag])
    assert len(examples) == SECTIONS[tag].count("```mlir") > 0
    statuses = re.search(rf"^\| \[`{tag}`\].*\| (.*) \|$", PAGE, re.MULTILINE)[1]
    for source, command, shown, diff in examples:
        outcome = run(tools, source + command)
        assert tag in outcome.tags
        assert str(outcome.status) in statuses.split("; ")
        assert get_messages(outcome.stderr) == shown
        assert not run(tools, apply_diff(source + command, diff)).expect().stderr


def get_messages(stderr):
    """Without the source lines that follow each."""
    return "".join(re.findall(r"^\S+ (?:error|warning|note): .*\n", stderr, re.MULTILINE))


def test_every_tag_has_a_section():
    spellings = (ROOT / "lib/Dialect/Diagnostics.cpp").read_text()
    tags = set(re.findall(r'return "([a-z-]+)";', spellings))
    assert tags | {"assert", "race", "deadlock"} == set(SECTIONS)


def test_the_table_of_limits_has_every_limit():
    header = (ROOT / "include/kernel/Dialect/Limits.h").read_text()
    table = SECTIONS["limit"].partition("```")[0]
    limits = re.findall(r"constexpr int64_t \w+ = ([\d']+)( << 20)?;", header)
    assert len(limits) == header.count("constexpr")
    for number, is_mebibytes in limits:
        spelling = number.replace("'", ",") + (" MiB" if is_mebibytes else "")
        assert re.search(rf" {spelling}\b", table), spelling
