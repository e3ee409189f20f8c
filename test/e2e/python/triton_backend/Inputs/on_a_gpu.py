"""What only a GPU has, for `python -m kernelopt -m pytest`."""

import pytest
import torch
from triton_kernels import add, copy, follow, gather

import kernelopt


def count_up(n, dtype=torch.float32):
    return torch.arange(n, device="cuda").to(dtype)


def test_a_launch_takes_its_turn_in_the_current_stream():
    x, out = count_up(1024), count_up(1024)
    add[(1,)](x, x, out, 1024, 1024)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        x.fill_(3)
        add[(1,)](x, x, out, 1024, 1024)
    torch.cuda.synchronize()
    assert (out == 6).all()


def test_a_graph_captures_a_first_launch_and_its_faults_are_raised():
    table, ids, out = count_up(32), count_up(32, torch.int32), torch.zeros(32, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        gather[(1,)](table, ids, out, 32)
    assert not out.any()
    graph.replay()
    assert torch.equal(out, table)
    ids[5] = 77
    graph.replay()
    torch.cuda.synchronize()
    with pytest.raises(kernelopt.KernelFault, match="index 77"):
        add[(1,)](table, table, out, 32, 32)


def test_pinned_memory_goes_to_the_gpu_and_the_rest_of_the_host_to_the_simulator():
    pinned, out = torch.arange(8.0).pin_memory(), torch.zeros(8, device="cuda")
    copy[(1,)](pinned, out, 1, 8)
    assert torch.equal(out.cpu(), pinned)
    on_host = torch.zeros(8)
    copy[(1,)](pinned, on_host, 1, 8)
    assert torch.equal(on_host, pinned)
    with pytest.raises(kernelopt.LaunchError, match="'out' is on GPU 0, but 'x' is on the CPU"):
        copy[(1,)](on_host, out, 1, 8)


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_torch_compile(mode):
    def function(x, ids):
        return torch.nn.functional.layer_norm(x[ids].sin(), (256,)).softmax(1).square().sum()

    x = torch.randn(100, 256, device="cuda", requires_grad=True)
    ids = count_up(64, torch.int64).flip(0)
    (wanted,) = torch.autograd.grad(function(x, ids), x)
    compiled = torch.compile(function, mode=mode)
    for _ in range(3):
        (gradient,) = torch.autograd.grad(compiled(x, ids), x)
        torch.testing.assert_close(gradient, wanted)
    kernelopt.synchronize()


def test_falling_back():
    x, out = count_up(4) + 5, count_up(1)
    kernelopt.install_triton_backend(fallback=True)
    follow[(1,)](torch.tensor([x.data_ptr()], device="cuda"), out)
    assert out.item() == 5
