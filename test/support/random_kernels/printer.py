"""Spells a program as MLIR."""

from collections.abc import Iterable

import numpy as np

from .ir import Argument, Block, Op, Program, Value

UNIT_ATTRIBUTES = (
    "guarded",
    "is_volatile",
    "unordered",
    "exclusive",
    "reverse",
    "zeroed",
    "transpose_a",
    "transpose_b",
    "tf32",
)


def spell(program: Program) -> str:
    printer = Printer()
    arguments = _join(map(_declare_argument, program.arguments))
    kernel = [
        f"kernel.func @{program.name}({arguments}) attributes {{num_warps = {program.warps}}} {{",
        *printer.block(program.body, "kernel.return"),
        "}",
    ]
    return "\n".join([*printer.helpers, *kernel, ""])


def _join(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _types(values: Iterable[Value]) -> str:
    return _join(value.type for value in values)


def _declare(values: Iterable[Value]) -> str:
    return _join(f"{value}: {value.type}" for value in values)


def _typed(values: list[Value]) -> str:
    return f" {_join(values)} : {_types(values)}" if values else ""


def _bind(arguments: list[Value], values: list[Value]) -> str:
    return _join(f"{a} = {v}" for a, v in zip(arguments, values, strict=True))


def _declare_argument(argument: Argument) -> str:
    claim = f" {{kernel.align = {argument.align}}}" if argument.align else ""
    return _declare([argument.value]) + claim


def _flags(op: Op) -> str:
    entries = [name for name in UNIT_ATTRIBUTES if op.attributes.get(name)]
    if align := op.attributes.get("align"):
        entries.append(f"align = {align}")
    return f" {{{_join(entries)}}}" if entries else ""


def _constant(op: Op) -> str:
    type, number = op.results[0].type, op.attributes["value"]
    if isinstance(number, np.ndarray):
        return f"dense<{number.tolist()}> : {type}"
    literal = str(float(number) if type.is_float else int(number))
    if type.element == "i1":
        literal = "true" if number else "false"
        if not type.shape:
            return literal
    return f"dense<{literal}> : {type}" if type.shape else f"{literal} : {type}"


def _operands_and_types(op: Op) -> str:
    """All that follows the name of an op that has no region."""
    operands, attributes = op.operands, op.attributes
    first = operands[0].type if operands else None
    result = op.results[0].type if op.results else None
    kind = f"{attributes['kind']} " if "kind" in attributes else ""
    match op.name.partition(".")[2]:
        case "constant":
            return _constant(op)
        case "cmpi" | "cmpf":
            return f"{attributes['predicate']}, {_join(operands)} : {first}"
        case "select":
            return f"{_join(operands)} : {first}, {result}"
        case "extsi" | "extui" | "trunci" | "extf" | "truncf" | "sitofp" | "fptosi":
            return f"{operands[0]} : {first} to {result}"
        case "program_id" | "num_programs":
            return "xyz"[attributes["axis"]]
        case "dim":
            return f"{operands[0]}, {attributes['dimension']} : {first} -> {result}"
        case "reshape" | "broadcast":
            return f"{operands[0]} : {first} -> {result}"
        case "transpose":
            return f"{operands[0]} {list(attributes['permutation'])} : {first} -> {result}"
        case "extract":
            place = "axis {axis} from {start} {{step = {step}}}".format_map(attributes)
            return f"{operands[0]} {place} : {first} -> {result}"
        case "global_ptr" | "local_ptr":
            return f"{operands[0]}[{_join(operands[1:])}] : {first}[{_types(operands[1:])}]"
        case "addptr":
            return _typed(operands).lstrip()
        case "workspace":
            return f"[{_typed(operands).lstrip()}]{_flags(op)} : {result}"
        case "view":
            extents = f" extents [{_typed(operands[2:]).lstrip()}]" if operands[2:] else ""
            offset = _typed(operands[1:2]).lstrip()
            return f"{operands[0]}[{offset}]{extents}{_flags(op)} : {first} -> {result}"
        case "load" | "store" | "atomic":
            words = [f" {word} {value}" for word, value in op.optional.items()]
            words += [f" {w} {attributes[w]}" for w in ("cache", "ordering") if attributes.get(w)]
            return f"{kind}{_join(operands)}{''.join(words)}{_flags(op)} : {first}"
        case "reduce" | "scan":
            text = f"{kind}{_join(operands)} axis {attributes['axis']}{_flags(op)}"
            arrow = f" -> {_types(op.results)}" if op.name == "kernel.reduce" else ""
            return f"{text} : {_types(operands)}{arrow}"
        case "dot":
            return f"{_join(operands)}{_flags(op)} : {_types(operands[:2])} -> {result}"
        case "descriptor_load":
            return f"{operands[0]}[{_join(operands[1:])}] : {first} -> {result}"
        case "descriptor_store":
            box = f"{operands[0]}[{_join(operands[1:-1])}], {operands[-1]}"
            return f"{box} : {first}, {operands[-1].type}"
        case "require":
            return f'{operands[0]}, "{attributes["message"]}"'
        case "assert":
            return f'{operands[0]}, "{attributes["message"]}" : {first}'
        case "barrier":
            return ""
        case _:
            return f"{_join(operands)} : {result}".lstrip()


class Printer:
    def __init__(self) -> None:
        self.helpers: list[str] = []

    def block(self, block: Block, terminator: str) -> list[str]:
        lines = []
        for op in block.ops:
            head, *rest = self.op(op)
            results = f"{_join(op.results)} = " if op.results else ""
            lines += [f"{results}{op.name} {head}".rstrip(), *rest]
        if terminator == "scf.condition":
            lines.append(f"{terminator}({block.yields[0]}){_typed(block.yields[1:])}")
        else:
            lines.append(terminator + _typed(block.yields))
        return [f"  {line}" for line in lines]

    def op(self, op: Op) -> list[str]:
        if not op.regions:
            return [_operands_and_types(op)]
        region, results = op.regions[0], f"-> ({_types(op.results)})"
        match op.name:
            case "scf.if":
                then, otherwise = (self.block(arm, "scf.yield") for arm in op.regions)
                return [f"{op.operands[0]} {results} {{", *then, "} else {", *otherwise, "}"]
            case "scf.for":
                counter, *carried = region.arguments
                begin, end, step, *initial = op.operands
                head = f"{counter} = {begin} to {end} step {step}"
                if carried:
                    head += f" iter_args({_bind(carried, initial)}) {results}"
                stages = op.attributes.get("stages")
                tail = f"}} {{kernel.stages = {stages}}}" if stages else "}"
                return [f"{head} : {counter.type} {{", *self.block(region, "scf.yield"), tail]
            case "scf.while":
                bindings = _bind(region.arguments, op.operands)
                return [
                    f"({bindings}) : ({_types(op.operands)}) {results} {{",
                    *self.block(region, "scf.condition"),
                    "} do {",
                    f"^bb0({_declare(op.regions[1].arguments)}):",
                    *self.block(op.regions[1], "scf.yield"),
                    "}",
                ]
            case "func.call":
                body, passed = self.block(region, "func.return"), region.captures()
                name = f"@helper{len(self.helpers)}"
                head = f"func.func private {name}({_declare(passed)}) {results} {{"
                self.helpers.append("\n".join([head, *body, "}"]))
                return [f"{name}({_join(passed)}) : ({_types(passed)}) {results}"]
            case _:
                head, label = _operands_and_types(op), f"^bb0({_declare(region.arguments)}):"
                return [f"{head} {{", label, *self.block(region, "kernel.yield"), "}"]
