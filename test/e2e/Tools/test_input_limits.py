"""No file overflows the parser's stack or keeps it busy."""

import shutil
import subprocess

import pytest

from support.harness import Status
from support.samples import copy


def with_attribute(attribute, aliases=""):
    return f"{aliases}\nkernel.func @k() attributes {{a = {attribute}}} {{\n kernel.return\n}}"


def chain(first, step, count):
    return "\n".join([first, *(step.format(new=n + 1, old=n) for n in range(count))])


def nest_regions(depth):
    return "kernel.func @k(%c: i1) {" + "scf.if %c {" * depth + "}" * depth + "kernel.return }"


MANY = 100_000
EXCESSES = {
    "size": lambda: "//" + " " * (16 << 20),
    "regions": lambda: nest_regions(128),
    "arrays": lambda: with_attribute("[" * MANY),
    "types": lambda: with_attribute("tuple<" * MANY),
    "arrows": lambda: with_attribute("tuple<() -> i1, " * MANY),
    "parentheses": lambda: with_attribute("(" * MANY),
    "after a string": lambda: with_attribute('["\\"//", ' + "[" * MANY),
    "alias chain": lambda: with_attribute("#a999", chain("#a0 = []", "#a{new} = [#a{old}]", 999)),
    "alias lines": lambda: chain("!t0 = i1", "!t{new}\n=\ntuple\n<!t{old}>", 999),
    "alias doubling": lambda: with_attribute(
        "#a60", chain("#a0 = []", "#a{new} = [#a{old}, #a{old}]", 60)
    ),
    "affine negation": lambda: with_attribute(f"affine_map<(d) -> ({'- ' * MANY} d)>"),
    "affine division": lambda: with_attribute(f"affine_map<(d)[s] -> (d{' floordiv s' * MANY})>"),
    "affine set": lambda: with_attribute(f"affine_set<(d) : (d >= 0, {'- ' * MANY} d >= 0)>"),
    "number": lambda: with_attribute("9" * 1_000_000),
    "shape": lambda: with_attribute(f"tensor<{'1x' * 1_000_000}i1>"),
}


@pytest.mark.parametrize("name", EXCESSES)
def test_excess(tools, name):
    outcome = tools.opt(EXCESSES[name]()).expect(Status.REFUSED_BY_COMPILER, "limit")
    assert len(outcome.stderr) < 1000


@pytest.mark.parametrize(
    "source",
    [
        nest_regions(127),
        "// " + "[{(<" * 200 + "\n" + with_attribute('"' + "[{(<" * 200 + '"'),
        with_attribute("[" + "affine_set<(d) : (d <= 3, d >= 0)>, " * 200 + "() -> ()]"),
        with_attribute("#a999", chain("#a0 = []", "#a{new} = #a{old}", 999)),
        "".join(copy().replace("@copy", f"@copy{n}") for n in range(200)),
    ],
    ids=["regions", "comments and strings", "comparisons", "flat aliases", "many kernels"],
)
def test_within_the_limits(tools, source):
    tools.opt(source).expect()


def test_bytecode_has_the_same_limit_on_attributes_held_as_text(tools, tmp_path):
    path, name = tmp_path / "k.mlirbc", "x" * 600
    source = with_attribute(f'#unknown<"{name}">')
    tools.opt(source, "--allow-unregistered-dialect", "--emit-bytecode", "-o", str(path)).expect()
    path.write_bytes(path.read_bytes().replace(f'"{name}"'.encode(), b"[" * 602))
    tools.opt(path, "--allow-unregistered-dialect").expect(Status.REFUSED_BY_COMPILER, "limit")


@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="only mlir-opt writes such bytecode")
@pytest.mark.parametrize(
    "source",
    [
        "module {" * 500 + "}" * 500,
        chain("#a0 = []", "#a{new} = [#a{old}]", 500) + "\nmodule attributes {x.a = #a500} {}",
        chain("#a0 = []", "#a{new} = [#a{old}, #a{old}]", 60)
        + "\nmodule attributes {x.a = #a60} {}",
    ],
    ids=["regions", "attributes", "doubling"],
)
def test_excess_in_bytecode(tools, tmp_path, source):
    path = tmp_path / "k.mlirbc"
    command = ["mlir-opt-22", "--emit-bytecode", "-o", path]
    subprocess.run(command, input=source.encode(), check=True, timeout=20)
    tools.opt(path).expect(Status.REFUSED_BY_COMPILER, "limit")
