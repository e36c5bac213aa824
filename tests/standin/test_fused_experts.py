"""Token routing and the grouped product."""

import pytest
import torch
import torch_npu

from support.fused import FLOATS, assert_matches, assert_rounds_to, ones

EXPERTS = torch.tensor([[2, 0], [1, 2], [0, 1], [2, 1]])
# Worked out by hand: the flat positions in expert order, and where each position goes.
ORDER = [1, 4, 2, 5, 7, 0, 3, 6]
INVERSE = [5, 0, 2, 6, 1, 3, 7, 4]

each_dtype = pytest.mark.parametrize("dtype", FLOATS)


@each_dtype
@pytest.mark.parametrize(("limit", "kept"), [(None, 8), (0, 8), (5, 5), (-2, 6)])
def test_permute(limit, kept, dtype):
    def permute(tokens, experts):
        permuted, inverse = torch_npu.npu_moe_token_permute(tokens, experts, limit)
        assert (inverse.dtype, inverse.tolist()) == (torch.int32, INVERSE)
        return permuted

    sources = [position // 2 for position in ORDER[:kept]]
    assert_matches(permute, lambda x, _: x[sources], torch.randn(4, 6).to(dtype), EXPERTS)


@each_dtype
@pytest.mark.parametrize("kept", [8, 6])
def test_unpermute(kept, dtype):
    def formula(rows, _, probs):
        def term(token, j):
            row = INVERSE[2 * token + j]
            return probs[token, j] * rows[row] if row < kept else 0

        return torch.stack([term(token, 0) + term(token, 1) for token in range(4)])

    rows, indices = torch.randn(kept, 6).to(dtype), torch.tensor(INVERSE, dtype=torch.int32)
    assert_matches(torch_npu.npu_moe_token_unpermute, formula, rows, indices, torch.rand(4, 2))


def test_unpermute_without_probs_undoes_permute():
    def there_and_back(tokens, experts):
        return torch_npu.npu_moe_token_unpermute(*torch_npu.npu_moe_token_permute(tokens, experts))

    assert_matches(there_and_back, lambda x, _: x, torch.randn(4, 6), EXPERTS[:, 0])


def grouped(x, weight, **options):
    return torch_npu.npu_grouped_matmul([t.npu() for t in x], [t.npu() for t in weight], **options)


def assert_products(actual, expected, dtype):
    for ours, exact in zip(actual, expected, strict=True):
        assert ours.dtype == dtype
        assert_rounds_to(ours, exact, dtype)


@each_dtype
@pytest.mark.parametrize("split_item", [0, 1, 2, 3])
@pytest.mark.parametrize("as_tensor", [False, True])
@pytest.mark.parametrize(("list_type", "listed"), [(0, [2, 2, 7]), (1, [2, 0, 5])])
def test_groups_of_rows(list_type, listed, as_tensor, split_item, dtype):
    x, weight, bias = (torch.randn(shape).to(dtype) for shape in [(7, 4), (3, 4, 5), (3, 5)])
    actual = grouped(
        [x],
        [weight],
        bias=[bias.npu()],
        group_list=torch.tensor(listed).npu() if as_tensor else listed,
        group_list_type=list_type,
        group_type=0,
        split_item=split_item,
    )
    groups = zip(x.double().split([2, 0, 5]), weight.double(), bias, strict=True)
    expected = [rows @ w + b for rows, w, b in groups]
    assert_products(actual, expected if split_item < 2 else [torch.cat(expected)], dtype)


@each_dtype
def test_groups_along_the_inner_axis_give_weight_gradients(dtype):
    x, dy = torch.randn(7, 4).to(dtype), torch.randn(7, 5).to(dtype)
    actual = grouped([x.T], [dy], group_list=[2, 2, 7], group_type=2, split_item=3)
    pairs = zip(x.double().split([2, 0, 5]), dy.double().split([2, 0, 5]), strict=True)
    assert_products(actual, [torch.stack([a.T @ b for a, b in pairs])], dtype)


def test_lists_that_are_already_split():
    x, weight = [torch.randn(2, 3), torch.randn(2, 4, 5)], [torch.randn(3, 6), torch.randn(5, 2)]
    expected = [a.double() @ b.double() for a, b in zip(x, weight, strict=True)]
    assert_products(grouped(x, weight, group_type=-1), expected, torch.float32)


@pytest.mark.filterwarnings("ignore:.*autograd kernel was not registered")
def test_the_grouped_product_has_no_gradient():
    x = ones(2, 3).requires_grad_()
    [y] = torch_npu.npu_grouped_matmul([x], [ones(3, 2)], group_type=-1)
    (y.sum() + x.sum()).backward()
    assert torch.equal(x.grad, ones(2, 3))


def by_rows(weight=(2, 4, 5), **options):
    return grouped([ones(6, 4)], [ones(*weight)], **{"group_type": 0, **options})


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: by_rows(), "needs groupList"),
        (lambda: by_rows(group_list=[4, 2]), "cumulative ends within 6"),
        (lambda: by_rows(group_list=[4, 4], group_list_type=1), "sizes within 6"),
        (lambda: by_rows(group_list=[2, 4, 6]), "weight has 2 groups"),
        (lambda: by_rows(group_list=ones(2).int()), "groupList not implemented for DT_INT32"),
        (lambda: by_rows((2, 3, 5), group_list=[2, 6]), "must match the rows"),
        (lambda: by_rows(group_list=[2, 6], group_type=1), "groupType is 1"),
        (
            lambda: by_rows(group_list=[2, 6], scale=[ones(5)]),
            "scale is given, but needs an int8 x",
        ),
        (lambda: torch_npu.npu_moe_token_permute(ones(3, 2), EXPERTS.npu()), "indices has shape"),
        (lambda: torch_npu.npu_moe_token_permute(ones(4, 2), EXPERTS.npu(), 0, True), "padded"),
        (lambda: torch_npu.npu_moe_token_unpermute(ones(8, 2), ones(8).int(), ones(3, 2)), "shape"),
    ],
)
def test_limits(attempt, message):
    with pytest.raises(RuntimeError, match=message):
        attempt()
