"""What the cases leave out: indices out of range, masks and sets."""

import pytest
import torch
from torch.nn.functional import embedding

import hostnpu

LOOKUPS = {
    "embedding": (IndexError, lambda x, index: embedding(index, x)),
    "gather": (RuntimeError, lambda x, index: x.gather(0, index[:, None])),
    "index": (IndexError, lambda x, index: x[index]),
    "two indices": (IndexError, lambda x, index: x[index, torch.zeros_like(index)]),
}


@pytest.mark.parametrize("bad", [5, -6, 2**40, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize(("error", "lookup"), LOOKUPS.values(), ids=LOOKUPS)
def test_index_out_of_range_is_named_and_leaves_the_device_usable(error, lookup, bad):
    x, good = torch.randn(5, 3), torch.arange(5).repeat(20_000)
    index = good.clone()
    index[-2] = bad
    with pytest.raises(error):
        lookup(x, index)
    with pytest.raises(error, match=f"index {bad} is out of bounds for dimension 0 with size 5"):
        lookup(x.to("npu"), index.to("npu"))
    assert torch.equal(lookup(x.to("npu"), good.to("npu")).cpu(), lookup(x, good))


@pytest.mark.parametrize("name", ["embedding", "gather"])
def test_negative_index_does_not_count_from_the_end(name):
    error, lookup = LOOKUPS[name]
    with pytest.raises(error, match="index -1 is out of bounds"):
        lookup(torch.ones(5, 3, device="npu"), torch.tensor([-1], device="npu"))


def test_gradient_for_a_row_out_of_range_is_named():
    grad, index = torch.ones(2, 3, device="npu"), torch.tensor([0, 7], device="npu")
    with pytest.raises(IndexError, match="index 7 is out of bounds"):
        torch.ops.aten.embedding_dense_backward(grad, index, 7, -1, False)


def test_nothing_is_written_before_the_indices_are_checked():
    out = torch.zeros(3, device="npu")
    with pytest.raises(RuntimeError, match="index 4"):
        torch.gather(torch.ones(4, device="npu"), 0, torch.tensor([0, 1, 4], device="npu"), out=out)
    assert out.tolist() == [0, 0, 0]


def test_mask_takes_the_host_route():
    x, mask = torch.randn(4, 3), torch.tensor([True, False, True, True])
    with hostnpu.trace() as trace:
        result = x.to("npu")[mask.to("npu")]
    assert [launch.route for launch in trace.launches] == ["host"]
    assert torch.equal(result.cpu(), x[mask])


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize("shape", [(), (0,), (3, 7)])
@pytest.mark.parametrize("candidates", [3, [], [[1.0, 2.5], [0.0, 4.0]], range(2, 9999)])
def test_isin(shape, candidates, invert):
    x, candidates = torch.randint(6, shape), torch.tensor(candidates)
    route = "host" if x.numel() * candidates.numel() > 1 << 16 else "aclnn"
    with hostnpu.trace() as trace:
        result = torch.isin(x.to("npu"), candidates.to("npu"), invert=invert)
    assert {launch.route for launch in trace.launches} <= {route}
    assert torch.equal(result.cpu(), torch.isin(x, candidates, invert=invert))
