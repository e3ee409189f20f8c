"""Release 0.1's name for `quantized_matmuls`."""

from kernelopt.ops.reference.quantized_matmuls import (
    ACTIVATIONS,
    gemm_quantize,
    quantize,
    swizzle_scales,
)

__all__ = ["ACTIVATIONS", "gemm_quantize", "quantize", "swizzle_scales"]
