"""Small kernels for the tests of the tools."""


def copy(element="i32", shape=(8,), layout=""):
    """Copies its first argument to its second, a row at a time."""
    columns = shape[-1]
    extents = "x".join(map(str, shape))
    buffer = f"memref<{extents}x{element}{layout}>"
    indices = "%i" if len(shape) == 1 else "%row, %i"
    types = f"tensor<{columns}xi32>" if len(shape) == 1 else f"i32, tensor<{columns}xi32>"
    return f"""\
// A comment.
kernel.func @copy(%x: {buffer}, %y: {buffer}) {{
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %rows = arith.constant {shape[0] if len(shape) == 2 else 1} : i32
  %i = kernel.iota : tensor<{columns}xi32>
  scf.for %row = %zero to %rows step %one : i32 {{
    %from = kernel.global_ptr %x[{indices}] : {buffer}[{types}]
    %to = kernel.global_ptr %y[{indices}] : {buffer}[{types}]
    %v = kernel.load %from : tensor<{columns}x!kernel.ptr<{element}, global>>
    kernel.store %to, %v : tensor<{columns}x!kernel.ptr<{element}, global>>
  }}
  kernel.return
}}
"""


def store_scalar(element, name="store", check=""):
    return f"""\
kernel.func @{name}(%v: {element}, %y: memref<1x{element}>) {{
  %zero = arith.constant 0 : i32
  {check}
  %to = kernel.global_ptr %y[%zero] : memref<1x{element}>[i32]
  kernel.store %to, %v : !kernel.ptr<{element}, global>
  kernel.return
}}
"""
