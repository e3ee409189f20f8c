"""Inline PTX: each family of instructions, packing, and what is refused."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelopt
import kernelopt.language as tl
from support.assembly import assert_assembles


def single(x):
    return int(np.float32(x).view(np.uint32))


def double(x):
    return int(np.float64(x).view(np.uint64))


def halves(low, high=0.0):
    return int(np.float16([low, high]).view(np.uint32)[0])


ONE, NAN, TINY = single(1), 0x7FFFFFFF, single(2**-30)

# The registers p, h, r and d have 1, 16, 32 and 64 bits. Number 0 is the result, and the others
# hold the operands. The expected values are worked out from the PTX manual.
PORTABLE = [
    ("add.sat.s32 r0, r1, r2", [2**31 - 2, 5], 2**31 - 1),
    ("sub.u16 h0, h1, h2", [1, 2], 0xFFFF),
    ("mul.hi.s32 r0, r1, r2", [-(2**30), 8], -2),
    ("mul.hi.u64 d0, d1, d2", [-1, -1], -2),
    ("mad.wide.s32 d0, r1, r2, d3", [-3, 2**30, 1], 1 - 3 * 2**30),
    ("mad.lo.u32 r0, r1, 2, 0x00800080", [3], 0x00800086),
    ("mul24.hi.s32 r0, r1, r2", [0x01FF0000, 4], -4),
    ("div.s32 r0, r1, -2", [7], -3),
    ("rem.s64 d0, d1, 4", [-7], -3),
    ("min.u32 r0, r1, r2", [-1, 4], 4),
    ("max.s16 h0, h1, h2", [-1, 4], 4),
    ("abs.s32 r0, r1", [-5], 5),
    ("sad.s32 r0, r1, r2, r3", [-2, 5, 10], 17),
    ("dp4a.s32.u32 r0, r1, r2, r3", [0xFF010203, 0xFF010101, 7], 7 + 6 - 255),
    ("xor.b64 d0, d1, d2", [6, 3], 5),
    ("cnot.b32 r0, r1", [0], 1),
    ("lop3.b32 r0, r1, r2, r3, 0xEA", [0b1100, 0b1010, 0b0001], 0b1001),
    ("shl.b32 r0, r1, r2", [1, 32], 0),
    ("shr.s32 r0, r1, r2", [-8, 40], -1),
    ("shr.b16 h0, h1, r2", [-8, 8], 0xFF),
    ("shf.l.wrap.b32 r0, r1, r2, r3", [0x12345678, 0x9ABCDEF0, 40], 0xBCDEF012),
    ("shf.r.clamp.b32 r0, r1, r2, r3", [0x12345678, 0x9ABCDEF0, 40], 0x9ABCDEF0),
    ("prmt.b32 r0, r1, r2, r3", [0x33221100, 0x88665544, 0xF741], 0xFF884411),
    ("prmt.b32.f4e r0, r1, r2, r3", [0x33221100, 0x77665544, 1], 0x44332211),
    ("prmt.b32.b4e r0, r1, r2, r3", [0x33221100, 0x77665544, 1], 0x66770011),
    ("bfe.s32 r0, r1, r2, r3", [0x0F00, 8, 4], -1),
    ("bfe.u32 r0, r1, r2, r3", [0xF0000000, 28, 9], 15),
    ("bfi.b32 r0, r1, r2, r3, 8", [0xAB, -1, 28], 0xBFFFFFFF),
    ("popc.b64 r0, d1", [-2], 63),
    ("clz.b32 r0, r1", [0x100], 23),
    ("brev.b32 r0, r1", [6], 0x60000000),
    ("bfind.s32 r0, r1", [-9], 3),
    ("bfind.shiftamt.u32 r0, r1", [0], -1),
    ("mov.b32 r0, {h2, h1}", [1, 2], 0x10002),
    ("mov.b64 {_, r0}, d1", [7 << 32], 7),
    ("selp.b32 r0, r1, r2, p3", [4, 5, 0], 5),
    ("setp.lo.u32 p0, r1, r2", [1, -1], 1),
    ("setp.lt.s32 _|p0, r1, r2", [1, -1], 1),
    ("setp.neu.and.f32 p0, r1, r2, !p3", [NAN, ONE, 0], 1),
    ("setp.ne.f32 p0, r1, r2", [NAN, ONE], 0),
    ("setp.lt.f16x2 _|p0, r1, r2", [halves(3, 1), halves(2, 2)], 1),
    ("set.ge.f16x2.f16x2 r0, r1, r2", [halves(3, 1), halves(2, 2)], halves(1, 0)),
    ("set.eq.u32.f32 r0, r1, 0f3F800000", [ONE], -1),
    ("testp.subnormal.f32 p0, r1", [1], 1),
    ("mov.b32 r0, 9; @!p1 mov.b32 r0, r2", [1, 4], 9),
    ("add.rp.f32 r0, r1, r2", [ONE, TINY], ONE + 1),
    ("sub.rz.f32 r0, r1, r2", [ONE, TINY], ONE - 1),
    ("mul.ftz.f32 r0, r1, 0.5", [single(2**-126)], 0),
    ("fma.rn.sat.f32 r0, r1, r2, -2.5e-1", [ONE, single(3)], ONE),
    ("div.rm.f64 d0, d1, d2", [double(1), double(10)], double(0.1) - 1),
    ("sqrt.rp.f32 r0, r1", [single(2)], single(2**0.5) + 1),
    ("max.f32 r0, r1, r2", [NAN, ONE], ONE),
    ("min.NaN.f32 r0, r1, r2", [NAN, ONE], NAN),
    ("copysign.f32 r0, r1, r2", [single(-3), ONE], single(-1)),
    ("fma.rn.relu.f16x2 r0, r1, r2, r3", [halves(2, -2), halves(3, 3), halves(1, 1)], halves(7)),
    ("fma.rn.bf16x2 r0, r1, r2, r3", [0x40003F80, 0x40404040, 0x3F803F80], 0x40E04080),
    ("min.f16x2 r0, r1, r2", [halves(1, 4), halves(2, 3)], halves(1, 3)),
    ("cvt.s32.s8 r0, r1", [0x180], -128),
    ("cvt.sat.u8.s32 r0, r1", [300], 255),
    ("cvt.rmi.s32.f32 r0, r1", [single(-1.5)], -2),
    ("cvt.rzi.s8.f32 r0, r1", [single(-500)], -128),
    ("cvt.rni.s64.f32 d0, r1", [NAN], 1 << 63),
    ("cvt.rni.f32.f32 r0, r1", [single(2.5)], single(2)),
    ("cvt.rz.f32.u32 r0, r1", [-1], single(2**32) - 1),
    ("cvt.f32.f16 r0, h1", [halves(-3)], single(-3)),
    ("cvt.rn.f16x2.f32 r0, r1, r2", [ONE, single(2)], halves(2, 1)),
    ("cvt.satfinite.rn.f16.f32 h0, r1", [single(1e9)], 0x7BFF),
    ("cvt.rz.bf16.f32 h0, r1", [0x3F80FFFF], 0x3F80),
    ("cvt.rna.tf32.f32 r0, r1", [0x3F801000], 0x3F802000),
]
SINCE_HOPPER = [
    ("mul.bf16x2 r0, r1, r2", [0x40003F80, 0x40404040], 0x40C04040),
    ("max.xorsign.abs.f32 r0, r1, r2", [single(-1), single(2)], single(-2)),
    ("cvt.rn.satfinite.e4m3x2.f32 h0, r1, r2", [single(-1e3), ONE], 0xFE38),
    ("cvt.rn.f16x2.e5m2x2 r0, h1", [0xC03C], halves(1, -2)),
]
EXACT = PORTABLE + SINCE_HOPPER
WIDTHS = {"p": 1, "h": 16, "r": 32, "d": 64}


def get_result_register(statement):
    return re.search(r"\b([phrd])0\b", statement)[1]


def surround(statement):
    """Takes the operands from `$1` to `$3`, and leaves the result in `$0`."""
    lines = [".reg .pred p<4>; .reg .b16 h<4>; .reg .b32 r<4>; .reg.b64 d<4>;"]
    lines += [
        f"mov.b64 d{i}, ${i}; cvt.u32.u64 r{i}, d{i}; cvt.u16.u32 h{i}, r{i};"
        f"setp.ne.b16 p{i}, h{i}, 0; // operand {i}"
        for i in (1, 2, 3)
    ]
    kind = get_result_register(statement)
    last = "selp.b64 $0, 1, 0, p0" if kind == "p" else f"cvt.u64.u{WIDTHS[kind]} $0, {kind}0"
    return "\n".join(["{", *lines, f"{statement}; /* then */ {last}; }}"])


@kernelopt.jit
def run_each(x, out, TEXTS: tl.constexpr, N: tl.constexpr):
    i = tl.arange(0, N)
    for row in tl.static_range(len(TEXTS)):
        operands = [tl.load(x + (row * 3 + k) * N + i) for k in (0, 1, 2)]
        result = tl.inline_asm_elementwise(TEXTS[row], "=l,l,l,l", operands, tl.int64, True, 1)
        tl.store(out + row * N + i, result)


def compute(run, statements, x):
    out = np.zeros((len(statements), x.shape[-1]), np.int64)
    texts = tuple(map(surround, statements))
    run(lambda *args: run_each[(1,)](*args, texts, x.shape[-1]), x, out)
    return out.view(np.uint64)


def test_each_family_of_instructions(run):
    x = np.array([[*operands, 0, 0][:3] for _, operands, _ in EXACT], np.int64)
    out = compute(run, [statement for statement, _, _ in EXACT], x[:, :, None].copy())
    assert {each[0]: hex(got) for each, got in zip(EXACT, out[:, 0], strict=True)} == {
        statement: hex(expected % 2 ** WIDTHS[get_result_register(statement)])
        for statement, _, expected in EXACT
    }


def test_approximations(run):
    functions = {"ex2": np.exp2, "lg2": np.log2, "tanh": np.tanh, "sin": np.sin, "cos": np.cos}
    functions |= {"rcp": np.reciprocal, "sqrt": np.sqrt, "rsqrt": lambda x: x**-0.5}
    x = np.linspace(0.25, 3, 32, dtype=np.float32)
    operands = np.tile(x.view(np.int32).astype(np.int64), (len(functions), 3, 1))
    out = compute(run, [f"{name}.approx.f32 r0, r1" for name in functions], operands)
    expected = [function(x) for function in functions.values()]
    np.testing.assert_allclose(out.astype(np.uint32).view(np.float32), expected, 1e-3, 1e-6)


def test_the_gpu_agrees_with_the_models(gpu, run):
    rng = np.random.default_rng(0)
    edges = [0, 1, -1, 31, 32, 33, 255, 2**31, 2**31 - 1, ONE, NAN, 0x7F800000, 0x7C00, 0x8000]
    shape = (len(EXACT), 3, 256)
    x = rng.integers(-(2**63), 2**63, shape)
    x = np.where(rng.random(shape) < 0.4, rng.choice(edges, shape), x)
    statements = [statement for statement, _, _ in EXACT]
    real, modelled = compute(run, statements, x), compute(lambda f, *a: f(*a), statements, x)
    wrong = []
    for row, statement in enumerate(statements):
        differs = real[row] != modelled[row]
        if ".f64" in statement:  # Which NaN comes out is not specified.
            differs &= ~np.isnan(modelled[row].view(np.float64))
        for at in np.flatnonzero(differs)[:2]:
            numbers = (*x[row, :, at].view(np.uint64), real[row, at], modelled[row, at])
            wrong.append(" ".join([statement, *map(hex, numbers)]))
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(("arch", "cases"), [("sm_80", PORTABLE), ("sm_90a", EXACT)])
def test_the_instructions_assemble(ptxas, arch, cases):
    texts = tuple(surround(statement) for statement, _, _ in cases)
    assert_assembles(ptxas, run_each.compile(tl.int64, tl.int64, texts, 128, arch=arch).ptx, arch)


@kernelopt.jit
def widen_and_add(x, y, wide, sums, N: tl.constexpr):
    i = tl.arange(0, N)
    a, b = tl.inline_asm_elementwise(
        """{ .reg .b8 byte<4>;
        mov.b32 {byte0, byte1, byte2, byte3}, $6;
        cvt.s32.s8 $0, byte0; cvt.s32.s8 $1, byte1; cvt.s32.s8 $2, byte2; cvt.s32.s8 $3, byte3; }
        add.f16x2 $4, ${7:r}, $7; add.f16x2 $5, $8, $8;""",
        "=r,=r,=r,=r,=r,=r, r,r,r",
        [tl.load(x + i), tl.load(y + i)],
        dtype=(tl.int32, tl.float16),
        is_pure=True,
        pack=4,
    )
    tl.store(wide + i, a)
    tl.store(sums + i, b)


@pytest.mark.parametrize("n", [1, 2, 4, 64, 1024])
def test_packed_elements_of_several_widths(run, n):
    x, y = (np.arange(n) * 37 - 9).astype(np.int8), np.arange(1, n + 1).astype(np.float16)
    wide, sums = np.zeros(n, np.int32), np.zeros(n, np.float16)
    run(lambda *args: widen_and_add[(1,)](*args, n), x, y, wide, sums)
    assert_array_equal(wide, x)
    assert_array_equal(sums, 2 * y)


@kernelopt.jit
def apply(x, out, TEXT: tl.constexpr, CONSTRAINTS: tl.constexpr = "=r,r", PACK: tl.constexpr = 1):
    i = tl.arange(0, 128)
    a = tl.load(x + i)
    tl.store(out + i, tl.inline_asm_elementwise(TEXT, CONSTRAINTS, [a], a.dtype, True, PACK) - a)


@pytest.mark.parametrize(
    ("text", "constraints", "difference"),
    [
        ("add.s32 $1, $1, 5; mov.b32 $0, $1;", "=r,r", 5),
        ("add.s32 $0, $0, 3;", "=&r,0,~{memory}", 3),
        (
            "{ .reg .b32 a; mov.b32 a, 2; { .reg .b32 a; mov.b32 a, 7; } add.s32 $0, $1, a; }",
            "=r,r",
            2,
        ),
        ("griddepcontrol.wait; .reg .b32 a; mov.u32 a, %nctaid.x; add.s32 $0, $1, a;", "=r,r", 1),
    ],
)
def test_registers_keep_to_their_scope(run, text, constraints, difference):
    out = np.zeros(128, np.int32)
    run(lambda *args: apply[(1,)](*args, text, constraints), np.arange(128, dtype=np.int32), out)
    assert (out == difference).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ld.global.b32 $0, [$1];"], "cannot use 'ld.global.b32'"),
        (["bar.sync 0;"], "cannot use 'bar.sync'"),
        (["again: bra again;"], "cannot use 'again:'"),
        (["shfl.sync.bfly.b32 $0, $1, 1, 31, -1;"], "cannot use 'shfl.sync.bfly.b32'"),
        (["add.wide.s32 $0, $1, $1;"], "cannot use 'add.wide.s32'"),
        (["mov.u32 $0, %tid.x;"], "cannot read '%tid.x'"),
        (["mov.b32 $0, $2;"], "cannot read '$2'"),
        (["{ .reg .b32 a; } mov.b32 a, $1;"], "cannot write 'a'"),
        (["add.s64 $0, $1, $1;"], "32-bit register '$1' for an operand of 64"),
        (["add.s32 $0, $1;"], "the wrong number of operands"),
        (["lop3.b32 $0, $1, $1, $1, $1;"], "needs a literal"),
        (["add.f32 $0, $1, 1x;"], "the literal '1x'"),
        (["mov.b32 $0, $1"], "needs a ';' at its end"),
        (["{ mov.b32 $0, $1;"], "needs a '}'"),
        ([".reg .b32 a<999999999>;"], "[limit]"),
        ([".shared .b32 a;"], "cannot use '.shared'"),
        (["", "=r"], "1 registers of results and then 1 of inputs"),
        (["", "=r,m"], "the constraint 'm'"),
        (["", "=h,r"], "cannot hold 32 bits in '$0'"),
        (["", "=r,r", 3], "'pack' must be a power of two"),
        (["mul.bf16x2 $0, $1, $1;"], "sm_80 has no 'mul.bf16x2'"),
    ],
)
def test_anything_else_is_refused(arguments, message):
    with pytest.raises(kernelopt.CompileError, match=re.escape(message)):
        _ = apply.compile(tl.int32, tl.int32, *arguments, arch="sm_80").ptx


def test_an_index_from_ptx_is_guarded(run):
    @kernelopt.jit
    def pick(x, out):
        i = tl.arange(0, 32)
        j = tl.inline_asm_elementwise("add.s32 $0, $1, 1;", "=r,r", [i], tl.int32, True, 1)
        tl.store(out + i, tl.load(x + j))

    with pytest.raises(kernelopt.KernelFault, match="out-of-bounds"):
        run(pick[(1,)], np.zeros(32, np.int32), np.zeros(32, np.int32))


@kernelopt.jit
def survey(times, places):
    i = tl.arange(0, tl.extra.cuda.num_threads())
    start = tl.extra.cuda.globaltimer()
    tl.extra.cuda.gdc_wait()
    tl.store(times + i, start)
    tl.store(places + i, tl.extra.cuda.smid())
    tl.extra.cuda.gdc_launch_dependents()
    tl.store(times + tl.extra.cuda.num_warps() * 32, tl.extra.cuda.globaltimer())


def test_a_block_has_one_value_of_a_special_register(run, ptxas):
    times, places = np.zeros(257, np.int64), np.full(256, -1, np.int32)
    run(lambda *args: survey[(1,)](*args, num_warps=8, launch_pdl=True), times, places)
    assert len(set(times[:256])) == len(set(places)) == 1
    assert 0 < times[0] <= times[256]
    assert places[0] >= 0
    ptx = survey.compile(times, places, arch="sm_80").ptx
    assert ptx.count("%globaltimer") == 2
    assert_assembles(ptxas, ptx, "sm_80")
