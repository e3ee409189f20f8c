"""The kinds of atomic, what each means, and a kernel that applies them."""

import numpy as np

SIZE = 32


def compare_unsigned(function):
    return lambda old, x: function(old.view(f"u{old.itemsize}"), x.view(f"u{x.itemsize}")).view(
        x.dtype
    )


MEANINGS = {
    "add": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "exchange": lambda old, x: x,
    "cas": lambda old, x: np.where(old == old[::-1], x, old),
    "umax": compare_unsigned(np.maximum),
    "umin": compare_unsigned(np.minimum),
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
KINDS = {
    **dict.fromkeys(["i32", "i64"], tuple(MEANINGS)),
    **dict.fromkeys(["f32", "f64"], tuple(MEANINGS)[:5]),
    **dict.fromkeys(["f16", "bf16"], ("add",)),
}


def spell(element, space, kinds, suffix=""):
    """Applies each kind to a row of `%state`, or to a shared copy, and keeps the old values."""
    rows, line = f"memref<{len(kinds)}x{SIZE}x{element}>", f"memref<{SIZE}x{element}>"
    index, shared = f"tensor<{SIZE}xi32>", f"!kernel.smem<{SIZE}x{element}>"
    outside, inside = (f"tensor<{SIZE}x!kernel.ptr<{element}, {s}>>" for s in ("global", space))
    text = f"""
    kernel.func @atomics(%state: {rows} {{kernel.align = 16}}, %olds: {rows},
                         %values: {line}, %guesses: {line}, %flags: memref<{SIZE}xi1>) {{
      %i = kernel.iota : {index}
      %p = kernel.global_ptr %values[%i] : {line}[{index}]
      %x = kernel.load %p : {outside}
      %q = kernel.global_ptr %guesses[%i] : {line}[{index}]
      %guess = kernel.load %q : {outside}
      %f = kernel.global_ptr %flags[%i] : memref<{SIZE}xi1>[{index}]
      %live = kernel.load %f : tensor<{SIZE}x!kernel.ptr<i1, global>>"""
    for n, kind in enumerate(kinds):
        text += f"""
      %row{n} = arith.constant {n} : i32
      %global{n} = kernel.global_ptr %state[%row{n}, %i] : {rows}[i32, {index}]"""
        if space == "shared":
            text += f"""
      %copy{n} = kernel.local_alloc : {shared}
      %shared{n} = kernel.local_ptr %copy{n}[%i] : {shared}[{index}]
      %before{n} = kernel.load %global{n} : {outside}
      kernel.store %shared{n}, %before{n} : {inside}"""
        expected = "expected %guess" if kind == "cas" else ""
        text += f"""
      %old{n} = kernel.atomic {kind} %{space}{n}, %x {expected} mask %live {suffix} : {inside}
      %kept{n} = kernel.global_ptr %olds[%row{n}, %i] : {rows}[i32, {index}]
      kernel.store %kept{n}, %old{n} : {outside}"""
        if space == "shared":
            text += f"""
      %after{n} = kernel.load %shared{n} : {inside}
      kernel.store %global{n}, %after{n} : {outside}"""
    return text + "\nkernel.return\n}"
