"""Runs reductions and scans, and says what they should give."""

import numpy as np

ANY = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
OF_FLOATS = {"maxnum": np.fmax, "minnum": np.fmin}
OF_BITS = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
UNSIGNED = {"umax": np.maximum, "umin": np.minimum}


def run_collectives(tools, element, data, ops, warps=2):
    """Each op is its name, kind, axis and flags."""

    def tile(shape, scalar):
        return f"tensor<{'x'.join(map(str, shape))}x{scalar}>" if shape else scalar

    arguments, lines, arrays = [], [], []

    def access(name, array):
        """Gives the type of the pointers `%{name}_at`, to all of a new argument."""
        shape, buffer = array.shape, f"memref<{array.size}x{element}>"
        arguments.append(f"%{name}: {buffer} {{kernel.align = 16}}")
        arrays.append(array.reshape(-1))
        index = "kernel.iota" if shape else "arith.constant 0"
        lines.append(f"%{name}_i = {index} : {tile(shape, 'i32')}")
        lines.append(
            f"%{name}_at = kernel.global_ptr %{name}[%{name}_i] : {buffer}[{tile(shape, 'i32')}]"
        )
        return tile(shape, f"!kernel.ptr<{element}, global>")

    lines.append(f"%x = kernel.load %in_at : {access('in', data)}")
    shapes = []
    for n, (name, kind, axis, flags) in enumerate(ops):
        shape = data.shape if name == "scan" else data.shape[:axis] + data.shape[axis + 1 :]
        types = tile(data.shape, element) + (
            "" if name == "scan" else f" -> {tile(shape, element)}"
        )
        lines.append(f"%r{n} = kernel.{name} {kind} %x axis {axis} {{{flags}}} : {types}")
        lines.append(
            f"kernel.store %out{n}_at, %r{n} : {access(f'out{n}', np.zeros(shape, data.dtype))}"
        )
        shapes.append(shape)
    head = f"kernel.func @collectives({', '.join(arguments)}) attributes {{num_warps = {warps}}} {{"
    results = tools.run("\n".join([head, *lines, "kernel.return", "}"]), *arrays)[1:]
    return [result.reshape(shape) for result, shape in zip(results, shapes, strict=True)]


def accumulate(kind, x, axis):
    if kind in UNSIGNED:
        return UNSIGNED[kind].accumulate(x.view(f"u{x.itemsize}"), axis).view(x.dtype)
    return (ANY | OF_FLOATS | OF_BITS)[kind].accumulate(x, axis, x.dtype)
