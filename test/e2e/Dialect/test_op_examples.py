"""The example in each op's description is valid IR."""

import re

from support.locations import ROOT

#: The values that an example may use without defining them.
CONTEXT = """func.func private @example(
    %n: i32, %lane: tensor<128xi32>, %live: tensor<128xi1>, %tile: tensor<8x16xf32>,
    %matrix: memref<?x?xf32>, %bytes: memref<?xi8> {kernel.align = 16},
    %pointers: tensor<128x!kernel.ptr<i32, global>>) {
  EXAMPLE
  return
}"""
#: An op that only the compiler writes, and one that the example of another shows.
WITHOUT_EXAMPLE = {"guard", "yield"}


def read_examples():
    """Each op's mnemonic, and the examples in its description."""
    for path in sorted((ROOT / "include/kernel/Dialect").glob("*Ops.td")):
        for definition in path.read_text().split("\ndef ")[1:]:
            if op := re.match(r'Kernel_\w+Op : Kernel_\w*Op<"(\w+)"', definition):
                yield op[1], re.findall(r"```mlir\n(.*?)```", definition, re.DOTALL)


def test_every_op_that_authors_write_has_an_example():
    examples = dict(read_examples())
    assert {op for op in examples if f"kernel.{op}" not in "".join(examples[op])} == WITHOUT_EXAMPLE


def test_every_example_parses_and_verifies(tools):
    modules = []
    for _, examples in read_examples():
        for example in examples:
            # An example may give its result the name of an assumed value.
            text = re.sub(r"%n = ", "%result = ", example)
            modules.append(text if "kernel.func" in text else CONTEXT.replace("EXAMPLE", text))
    tools.opt("\n// -----\n".join(modules), "--split-input-file").expect()
