"""The kernels that are benchmarked beside Triton, at small sizes against their references."""

import pytest

from kernelopt.bench.ported_launches import describe_launches


@pytest.mark.parametrize("size", [(16, 1040), (7, 2101)], ids=["aligned", "odd"])
@pytest.mark.parametrize("name", describe_launches(1, 1))
def test_a_ported_kernel_matches_its_reference(torch, device, name, size):
    from kernelopt.bench.cases import OURS, get_bits
    from kernelopt.bench.families.ported import make_case

    case = make_case(name, "small", describe_launches(*size)[name])
    torch.manual_seed(0)
    with torch.device("cuda" if device == "cuda" else "cpu"):
        inputs = case.make()
        outputs = case.contenders[OURS](*inputs)
    assert case.check(outputs, *inputs)

    for output in outputs:
        last = get_bits(output).view(-1)[-1:]
        right = last.clone()
        last.fill_(-1)
        assert not case.check(outputs, *inputs), "one wrong element must show"
        last.copy_(right)
