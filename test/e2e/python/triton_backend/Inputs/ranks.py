"""Each rank compiles the same kernels at the same moment."""

import torch
import torch.distributed as distributed
from triton_kernels import add

distributed.init_process_group("gloo")
x = torch.full((100,), 1.0 + distributed.get_rank())
for block in (32, 64):
    out = torch.zeros(100)
    distributed.barrier()
    add[(4,)](x, x, out, 100, block)
    distributed.all_reduce(out)
    assert (out == 6).all()
distributed.destroy_process_group()
