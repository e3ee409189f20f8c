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


#: `T` stands for the element type.
TRANSPOSE = """
kernel.func @transpose(%in: memref<?xT> {kernel.align = 16},
                       %out: memref<512xT> {kernel.align = 16},
                       %fills: memref<1xT>) attributes {num_warps = 2} {
  %i = kernel.iota : tensor<512xi32>
  %n = kernel.dim %in, 0 : memref<?xT> -> i32
  %ns = kernel.splat %n : tensor<512xi32>
  %live = arith.cmpi slt, %i, %ns : tensor<512xi32>
  %zero = arith.constant 0 : i32
  %f = kernel.global_ptr %fills[%zero] : memref<1xT>[i32]
  %fill = kernel.load %f : !kernel.ptr<T, global>
  %other = kernel.splat %fill : tensor<512xT>
  %p = kernel.global_ptr %in[%i] : memref<?xT>[tensor<512xi32>]
  %x = kernel.load %p mask %live other %other : tensor<512x!kernel.ptr<T, global>>
  %stage = kernel.local_alloc : !kernel.smem<512xT>
  %s = kernel.local_ptr %stage[%i] : !kernel.smem<512xT>[tensor<512xi32>]
  kernel.store %s, %x : tensor<512x!kernel.ptr<T, shared>>
  %last = arith.constant dense<511> : tensor<512xi32>
  %j = arith.subi %last, %i : tensor<512xi32>
  %t = kernel.local_ptr %stage[%j] : !kernel.smem<512xT>[tensor<512xi32>]
  %reversed = kernel.load %t : tensor<512x!kernel.ptr<T, shared>>
  %rows = kernel.reshape %reversed : tensor<512xT> -> tensor<16x32xT>
  %columns = kernel.transpose %rows [1, 0] : tensor<16x32xT> -> tensor<32x16xT>
  %y = kernel.reshape %columns : tensor<32x16xT> -> tensor<512xT>
  %q = kernel.global_ptr %out[%i] : memref<512xT>[tensor<512xi32>]
  kernel.store %q, %y : tensor<512x!kernel.ptr<T, global>>
  kernel.return
}"""
