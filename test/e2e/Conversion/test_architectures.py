"""ptxas assembles what the compiler emits, for every architecture."""

import subprocess

import pytest

from support.atomics import KINDS
from support.atomics import spell as spell_atomics
from support.elements import FLOATS, spell_map
from support.harness import ARCHITECTURES, Status
from support.random_kernels.generate import generate
from support.random_kernels.printer import spell
from support.samples import TRANSPOSE

BEFORE_HOPPER = ("sm_80", "sm_89")


def spell_kernels(architecture):
    """Every type, atomic and float conversion, and a few random kernels for the rest."""
    kernels = [TRANSPOSE.replace("T", element) for element in ("i1", "bf16", "f64")]
    kernels += [
        spell_atomics(element, space, kinds, "ordering acq_rel" if element == "i64" else "")
        for element, kinds in KINDS.items()
        for space in ("global", "shared")
        if element != "bf16" or architecture not in BEFORE_HOPPER
    ]
    outputs = []
    for element in (element for element in FLOATS if element != "f64"):
        tile, first = f"{{{element}}}", len(outputs)
        outputs += [
            (element, f"arith.truncf %a : {{f64}} to {tile}"),
            (element, f"arith.mulf %r{first}, %r{first} : {tile}"),
            (element, f"math.exp %r{first} : {tile}"),
            (element, f"kernel.scan add %r{first} axis 0 : {tile}"),
            ("i16", f"arith.fptosi %r{first} : {tile} to {{i16}}"),
        ]
    kernels.append(spell_map(64, ["f64"], outputs))
    named = [text.replace("kernel.func @", f"kernel.func @k{n}_") for n, text in enumerate(kernels)]
    programs = [generate(seed)[0] for seed in range(6)]
    return named + [spell(p).replace("@helper", f"@{p.name}_helper") for p in programs if p.safe]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_ptxas_accepts_the_output_without_spills(tools, ptxas, architecture):
    kernels, ptx = spell_kernels(architecture), tools.scratch / "out.ptx"
    outcome = tools.compile("\n".join(kernels), f"--arch={architecture}").expect()
    assert len(outcome.kernels) == len(kernels)
    assert f".target {architecture}" in outcome.stdout
    ptx.write_text(outcome.stdout)
    command = [
        ptxas,
        f"-arch={architecture}",
        "--warn-on-spills",
        # Or ptxas may spill a few bytes by choice, to fit one more block.
        "--minnctapersm=1",
        ptx,
        "-o",
        ptx.with_suffix(".cubin"),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("architecture", BEFORE_HOPPER)
def test_an_instruction_that_the_target_lacks_is_refused(tools, architecture):
    outcome = tools.compile(spell_atomics("bf16", "global", ["add"]), f"--arch={architecture}")
    outcome.expect(Status.REFUSED_BY_COMPILER, "unsupported")
