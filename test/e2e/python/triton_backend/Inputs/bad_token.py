"""Gives Liger's embedding a token beyond its table, and then goes on."""

import torch
from liger_kernel.ops.experimental.embedding import LigerEmbeddingFunction

import kernelopt

torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
table = torch.randn(10, 16)
try:
    LigerEmbeddingFunction.apply(table, torch.tensor([3, 10, 1]))
    kernelopt.synchronize()
except kernelopt.KernelFault as fault:
    print(fault)
tokens = torch.tensor([3, 9, 1])
assert torch.equal(LigerEmbeddingFunction.apply(table, tokens), table[tokens])
