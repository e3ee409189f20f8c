"""Element, pointer and tile types, under the names that Triton gives them."""

from __future__ import annotations

from typing import Literal

Kind = Literal["int", "uint", "float", "pointer", "block"]


class dtype:
    """The type of a scalar. Signedness lives here; MLIR's integers have none."""

    def __init__(self, name: str, kind: Kind, bits: int, mlir: str, mantissa: int = 0) -> None:
        self.name = name
        self.kind = kind
        self.primitive_bitwidth = bits
        self.itemsize = (bits + 7) // 8
        self.mlir = mlir
        self.fp_mantissa_width = mantissa

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, dtype) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def scalar(self) -> dtype:
        return self

    @property
    def int_bitwidth(self) -> int:
        return self.primitive_bitwidth

    @property
    def exponent_bias(self) -> int:
        return (1 << (self.primitive_bitwidth - self.fp_mantissa_width - 2)) - 1

    def get_int_min_value(self) -> int:
        return -(1 << (self.primitive_bitwidth - 1)) if self.kind == "int" else 0

    def get_int_max_value(self) -> int:
        return (1 << (self.primitive_bitwidth - (self.kind == "int"))) - 1

    def holds(self, number: int) -> bool:
        return self.get_int_min_value() <= number <= self.get_int_max_value()

    def is_int(self) -> bool:
        return self.kind in ("int", "uint")

    def is_int_signed(self) -> bool:
        return self.kind == "int"

    def is_int_unsigned(self) -> bool:
        return self.kind == "uint"

    def is_floating(self) -> bool:
        return self.kind == "float"

    def is_standard_floating(self) -> bool:
        return self.is_floating() and not self.is_fp8()

    def is_fp8(self) -> bool:
        return self.is_floating() and self.primitive_bitwidth == 8

    def is_ptr(self) -> bool:
        return self.kind == "pointer"

    def is_block(self) -> bool:
        return self.kind == "block"

    def is_bool(self) -> bool:
        return self is int1

    def __getattr__(self, attribute: str) -> object:
        """Provides `is_fp16()`, `is_uint8()` and so on, one for each type."""
        asked = attribute.removeprefix("is_")
        if asked != attribute and any(asked == each.name for each in ELEMENTS):
            return lambda: self.name == asked
        raise AttributeError(f"a dtype has no attribute '{attribute}'")


class pointer_type(dtype):
    """A pointer into global memory (address space 1) or shared memory (3)."""

    def __init__(self, element_ty: dtype, address_space: int = 1, const: bool = False) -> None:
        if element_ty not in ELEMENTS:
            raise TypeError(f"there is no pointer to {element_ty!r}")
        self.element_ty = element_ty
        self.address_space = address_space
        #: Only a cast asks. Otherwise it is the value that knows: see `tensor.const`.
        self.const = const
        self.space = "shared" if address_space == 3 else "global"
        suffix = ", shared" if address_space == 3 else ""
        super().__init__(
            f"pointer<{element_ty}{suffix}>",
            "pointer",
            64,
            f"!kernel.ptr<{element_ty.mlir}, {self.space}>",
        )


class block_type(dtype):
    """The type of a tile, which is what `x.type` gives."""

    def __init__(self, element_ty: dtype, shape: tuple[int, ...]) -> None:
        self.element_ty = element_ty
        self.shape = tuple(shape)
        super().__init__(f"{element_ty}{list(shape)}", "block", 0, spell(element_ty, self.shape))

    @property
    def scalar(self) -> dtype:
        return self.element_ty


def spell(element: dtype, shape: tuple[int, ...]) -> str:
    """The MLIR type of a scalar, if `shape` is empty, or else of a tile."""
    if not shape:
        return element.mlir
    return f"tensor<{'x'.join(map(str, shape))}x{element.mlir}>"


int1 = dtype("int1", "uint", 1, "i1")
int8 = dtype("int8", "int", 8, "i8")
int16 = dtype("int16", "int", 16, "i16")
int32 = dtype("int32", "int", 32, "i32")
int64 = dtype("int64", "int", 64, "i64")
uint8 = dtype("uint8", "uint", 8, "i8")
uint16 = dtype("uint16", "uint", 16, "i16")
uint32 = dtype("uint32", "uint", 32, "i32")
uint64 = dtype("uint64", "uint", 64, "i64")
float8e4nv = dtype("fp8e4nv", "float", 8, "f8E4M3FN", 3)
float8e5 = dtype("fp8e5", "float", 8, "f8E5M2", 2)
float16 = dtype("fp16", "float", 16, "f16", 10)
bfloat16 = dtype("bf16", "float", 16, "bf16", 7)
float32 = dtype("fp32", "float", 32, "f32", 23)
float64 = dtype("fp64", "float", 64, "f64", 52)

SIGNED = {8: int8, 16: int16, 32: int32, 64: int64}
UNSIGNED = {1: int1, 8: uint8, 16: uint16, 32: uint32, 64: uint64}
FLOATS = (float8e4nv, float8e5, float16, bfloat16, float32, float64)
ELEMENTS = (*SIGNED.values(), *UNSIGNED.values(), *FLOATS)

#: Each element type by the name that NumPy, PyTorch and JAX give it.
BY_NAME = {
    "bool": int1,
    **{each.name: each for each in ELEMENTS if each.is_int() and each is not int1},
    "float8_e4m3fn": float8e4nv,
    "float8_e5m2": float8e5,
    "float16": float16,
    "bfloat16": bfloat16,
    "float32": float32,
    "float64": float64,
}
