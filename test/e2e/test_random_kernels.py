"""A quick slice of the random kernels, and checks that the campaign itself can fail."""

import re

import numpy as np
import pytest

from support.harness import Outcome, Status
from support.random_kernels.campaign import Settings, run_campaign
from support.random_kernels.economy import Need, judge_barriers
from support.random_kernels.generate import generate
from support.random_kernels.printer import spell
from support.random_kernels.shrink import shrink
from support.random_kernels.trial import Verdict, compare


def test_a_slice_meets_every_goal(tools):
    settings = Settings(tools.folder, tools.device, measure_every=4, audit=True)
    summary = run_campaign(settings, range(80), jobs=2)
    assert summary.meets_goals, str(summary)
    assert summary.barriers
    assert summary.packing
    assert summary.get_seeds(Verdict.CAUGHT)


def test_the_simulator_judges_each_barrier(tools):
    """One more barrier just after a needed one makes each of the two needless."""
    program = next(
        p for p, _ in map(generate, range(50)) if p.safe and p.warps > 1 and is_straight(p)
    )
    scheduled = tools.opt(spell(program), "--kernel-schedule").expect().stdout
    needs = judge_barriers(tools, program, scheduled)
    assert needs[Need.RACES]
    doubled = re.sub(
        r".*(kernel\.barrier \{placed\}|sched\.warp_barrier).*\n", r"\g<0>\g<0>", scheduled
    )
    assert judge_barriers(tools, program, doubled) == {Need.COVERED: 2 * needs.total()}


def is_straight(program):
    text = spell(program)
    return "scf." not in text and "kernel.local_alloc" in text


def test_launching_in_process_gives_the_same_findings(tools, monkeypatch):
    pytest.importorskip("kernelopt")
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", "")
    findings = [
        run_campaign(Settings(tools.folder, "sim", 0, in_process=way), range(1, 9)).findings
        for way in (False, True)
    ]
    assert [x.verdict for x in findings[0].values()] == [x.verdict for x in findings[1].values()]


def test_the_prover_falls_into_no_trap(tools):
    summary = run_campaign(Settings(tools.folder, traps=True), range(150), jobs=2)
    assert len(summary.get_seeds(Verdict.CAUGHT)) == 150, str(summary)


def test_every_trap_is_real():
    assert all(generate(seed, trap=True)[1].leaves_bounds for seed in range(150))


@pytest.fixture(scope="module")
def cases():
    return [generate(seed) for seed in range(200)]


def test_a_seed_always_gives_the_same_kernel(cases):
    assert spell(generate(7)[0]) == spell(cases[7][0]) != spell(cases[8][0])


def test_only_a_planted_mistake_leaves_bounds_or_reads_unwritten_memory(cases):
    faulty = [program for program, p in cases if p.leaves_bounds or p.reads_unwritten]
    assert faulty
    assert not any(program.safe for program in faulty)


def test_the_kernels_use_the_whole_dialect(cases):
    used = {op.name for program, _ in cases for block in program.body.walk() for op in block.ops}
    ops = "addptr assert atomic barrier broadcast local_alloc reduce scan transpose view workspace"
    assert used >= {
        "scf.for",
        "scf.while",
        "scf.if",
        "func.call",
        *(f"kernel.{op}" for op in ops.split()),
    }
    assert {program.warps for program, _ in cases} == {1, 2, 4, 8, 16, 32}


def test_one_wrong_bit_or_a_missing_fault_is_noticed(cases):
    program, prediction = next(case for case in cases if not case[1].faults)
    outcome = Outcome([], Status.DONE, "", "", [x.copy() for x in prediction.arguments])
    assert compare(program, prediction, outcome).verdict == Verdict.MATCHED
    outcome.arguments[-1].view(np.uint8).flat[-1] ^= 1
    assert compare(program, prediction, outcome).verdict == Verdict.WRONG
    race = Outcome([], Status.FAULT, "", "error: two threads meet [race]")
    assert compare(program, prediction, race).verdict == Verdict.SPURIOUS
    belief = Outcome([], Status.FAULT, "", "error: the compiler believes it [false-belief]")
    assert compare(program, prediction, belief).verdict.is_failure
    program, prediction = next(case for case in cases if case[1].faults)
    assert compare(program, prediction, outcome).verdict == Verdict.MISSED


def test_shrinking_keeps_what_fails_and_little_else(cases):
    program = next(program for program, _ in cases if "kernel.scan" in spell(program))
    text = spell(shrink(program, lambda smaller: "kernel.scan" in spell(smaller), keep_safe=False))
    assert text.count("kernel.scan") == 1
    assert len(text) < len(spell(program)) / 2
