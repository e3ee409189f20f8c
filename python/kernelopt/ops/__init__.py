"""The kernels that ship with kernelopt, for PyTorch tensors and NumPy arrays. See docs/ops.md."""

from kernelopt.ops.exports import compile_kernels, export
from kernelopt.ops.grouped_matmuls import grouped_matmul
from kernelopt.ops.matmuls import matmul
from kernelopt.ops.moe import (
    FusedMapping,
    expand_to_fused,
    expand_to_fused_with_sf,
    get_fused_mapping,
    reduce_fused,
)
from kernelopt.ops.mxfp8 import GroupedTensor, MXFP8Quantizer, group_dequantize, group_quantize
from kernelopt.ops.quantized_matmuls import QuantizedProduct, gemm_quantize
from kernelopt.ops.selection import top_k_per_row_decode, top_k_per_row_prefill, topk

__all__ = [
    "FusedMapping",
    "GroupedTensor",
    "MXFP8Quantizer",
    "QuantizedProduct",
    "compile_kernels",
    "expand_to_fused",
    "expand_to_fused_with_sf",
    "export",
    "gemm_quantize",
    "get_fused_mapping",
    "group_dequantize",
    "group_quantize",
    "grouped_matmul",
    "matmul",
    "reduce_fused",
    "top_k_per_row_decode",
    "top_k_per_row_prefill",
    "topk",
]
