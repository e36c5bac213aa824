"""The race checker, through PyTorch: each kind of race, and each way to avoid it."""

import warnings

import pytest
import torch

import hostnpu
from support.findings import here, races

pytestmark = [
    pytest.mark.filterwarnings("ignore:hostnpu. race finding"),
    pytest.mark.usefixtures("no_earlier_work"),
]


def ready(*shape):
    tensor = torch.ones(*shape, device="npu")
    torch.npu.synchronize()
    return tensor


def test_a_race_names_both_accesses_and_the_cure():
    side = torch.npu.Stream()
    x, written = torch.ones(8, device="npu"), here()
    with torch.npu.stream(side):
        y, read = x * x, here()

    (race,) = races()
    assert (race.file, race.line, race.count) == (__file__, read, 1)
    assert f"aclnnMul on stream {side.stream_id} of device 0 ({__file__}:{read})" in race.message
    assert f"on the default stream of device 0 ({__file__}:{written})" in race.message
    assert "wait_stream" in race.message
    side.synchronize()
    assert y.tolist() == [1.0] * 8


def test_repeats_at_one_line_give_one_finding_and_one_warning_there():
    side = torch.npu.Stream()
    x = torch.ones(8, device="npu")
    with warnings.catch_warnings(record=True) as caught, torch.npu.stream(side):
        warnings.simplefilter("always")
        for _ in range(5):
            _, line = x * x, here()

    assert [race.count for race in races()] == [5]
    assert [(warning.filename, warning.lineno) for warning in caught] == [(__file__, line)]


def test_the_host_route_is_checked_too():
    x = ready(8)
    with torch.npu.stream(torch.npu.Stream()):
        x.asin_()
    x.atan()

    (race,) = races()
    assert "aten::asin" in race.message
    assert "aten::atan" in race.message


def _by_stream(first, second):
    second.wait_stream(first)


def _by_event(first, second):
    second.wait_event(first.record_event())


def _through_a_third(first, second):
    third = torch.npu.Stream()
    third.wait_stream(first)
    second.wait_stream(third)


def _by_item(first, second):
    with torch.npu.stream(first):
        torch.ones(1, device="npu").item()


@pytest.mark.parametrize(
    "order",
    [
        _by_stream,
        _by_event,
        _through_a_third,
        _by_item,
        lambda first, second: first.synchronize(),
        lambda first, second: first.query(),
        lambda first, second: first.record_event().synchronize(),
        lambda first, second: first.record_event().query(),
        lambda first, second: torch.npu.synchronize(),
    ],
)
def test_every_way_to_order_two_streams_counts_but_only_in_its_direction(order):
    first, second = torch.npu.Stream(), torch.npu.Stream()
    x, y = ready(8), ready(8)
    with torch.npu.stream(first):
        x.fill_(2)
    order(first, second)
    with torch.npu.stream(second):
        x.mul_(x)
        y.fill_(2)
    assert races() == []
    with torch.npu.stream(first):
        y.mul_(y)
    assert len(races()) == 1


@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [
        (lambda x: x[:4], lambda x: x[4:], False),
        (lambda x: x[:, :3], lambda x: x[:, 3:], False),
        (lambda x: x[:, 0::2], lambda x: x[:, 1::2], False),
        (lambda x: x[::2, ::2], lambda x: x.t()[1::2, 1::4], False),
        (lambda x: x.diagonal(), lambda x: x.diagonal(1), False),
        (lambda x: x[:5], lambda x: x[4:], True),
        (lambda x: x[2], lambda x: x[:, 7], True),
        (lambda x: x.diagonal(), lambda x: x[:, 3], True),
    ],
)
@pytest.mark.parametrize("write", [lambda x: x.fill_(2), torch.Tensor.atan_])
def test_slices_race_only_if_they_share_an_element(first, second, overlap, write):
    x = ready(8, 8)
    write(first(x))
    with torch.npu.stream(torch.npu.Stream()):
        write(second(x))
    assert len(races()) == overlap


def test_two_reads_are_no_race():
    x = ready(8)
    x * x
    with torch.npu.stream(torch.npu.Stream()):
        x * x
    assert races() == []


@pytest.mark.parametrize("recorded", [False, True])
def test_a_block_reused_while_another_stream_may_read_it(recorded):
    main, side = torch.npu.current_stream(), torch.npu.Stream()
    with torch.npu.stream(side):
        x = torch.ones(1000, device="npu")
    main.wait_stream(side)
    y = x * x
    if recorded:
        x.record_stream(main)
    address = x.data_ptr()
    del x
    with torch.npu.stream(side):
        z = torch.zeros(1000, device="npu")

    assert z.data_ptr() == address
    assert ["record_stream" in race.message for race in races()] == ([] if recorded else [True])
    assert y.sum().item() == 1000


@pytest.mark.parametrize("size", [1, 3, 1000, 300_000])
@pytest.mark.parametrize("waited", [False, True])
def test_a_cpu_operator_reads_a_download_too_early(size, waited):
    x = ready(size)
    result, line = x.to("cpu", non_blocking=True), here()
    if waited:
        torch.npu.synchronize()

    assert result.sum() == size
    assert [(race.file, race.line) for race in races()] == ([] if waited else [(__file__, line)])


def test_a_download_that_is_read_and_freed_with_no_wait_at_all():
    assert ready(4).to("cpu", non_blocking=True).tolist() == [1.0] * 4
    assert len(races()) == 1


def test_an_untouched_download_is_no_race():
    results = [ready(4).to("cpu", non_blocking=True) for _ in range(3)]
    assert results[0].sum() == 4  # The next `ready` waited for it.
    del results
    torch.empty(4, pin_memory=True).fill_(0)
    assert races() == []


@pytest.mark.parametrize("pinned", [False, True])
def test_an_upload_rewritten_through_numpy(pinned):
    buffer = torch.ones(1000, pin_memory=pinned)
    x = buffer.to("npu", non_blocking=True)
    buffer.numpy()[500] = 7

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.npu.synchronize()
    assert len(caught) == len(races()) == pinned
    assert x.sum().item() == 1000


def test_the_usual_prefetcher_is_no_race():
    side = torch.npu.Stream()
    total = torch.zeros(64, device="npu")
    for step in range(20):
        batch = torch.full((64,), float(step)).pin_memory()
        with torch.npu.stream(side):
            batch = batch.to("npu", non_blocking=True)
        torch.npu.current_stream().wait_stream(side)
        batch.record_stream(torch.npu.current_stream())
        total += batch
    assert total.tolist() == [190.0] * 64
    assert races() == []


def test_backward_through_side_streams_and_devices_is_no_race():
    weight = torch.ones(8, 8, device="npu", requires_grad=True)
    side = torch.npu.Stream()
    side.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(side):
        hidden = weight @ weight
    torch.npu.current_stream().wait_stream(side)
    hidden.record_stream(torch.npu.current_stream())
    (hidden.to("npu:1") * 2).sum().backward()
    assert weight.grad.tolist() == [[32.0] * 8] * 8
    assert races() == []


@pytest.mark.fresh(strict=1)
def test_in_strict_mode_a_race_is_an_error_and_changes_nothing():
    warnings.simplefilter("error")
    x = torch.ones(8, device="npu")
    with torch.npu.stream(torch.npu.Stream()):
        for touch in (lambda: x.fill_(5), x.lgamma):
            with pytest.raises(RuntimeError, match="race: .* may still be writing"):
                touch()
    assert x.tolist() == [1.0] * 8

    x.to("cpu", non_blocking=True).sum()
    with pytest.raises(RuntimeError, match="read or wrote pinned memory"):
        torch.npu.synchronize()
    assert (x * x).tolist() == [1.0] * 8
    assert len(races()) == 3


@pytest.mark.fresh(check=0, strict=1)
def test_nothing_is_checked_when_checks_are_off():
    warnings.simplefilter("error")
    x = torch.ones(8, device="npu")
    with torch.npu.stream(torch.npu.Stream()):
        x.fill_(5).to("cpu", non_blocking=True).sum()
    torch.npu.synchronize()
    assert hostnpu.findings() == []
