"""Where a card is known to differ from PyTorch: what each mode does, and what it says."""

import contextlib
import io
import warnings

import pytest
import torch
import torch.nn.functional as F
from card_probes import halves, longs, ones

import hostnpu
from support import models, run_fresh
from support.waits import waiting

pytestmark = pytest.mark.usefixtures("no_earlier_work")


def messages(call):
    hostnpu.clear_findings()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = call()
    return result, [f"{each.kind}: {each.message}" for each in hostnpu.findings()]


def tiled(*shape):
    import torch_npu

    torch.npu.config.allow_internal_format = True
    return torch_npu.npu_format_cast(ones(*shape), 29)


def clip_tiled_gradient():
    weight = ones(4, 4).requires_grad_()
    weight.grad = tiled(4, 4)
    return torch.nn.utils.clip_grad_norm_([weight], 1, foreach=True)


def fault(call):
    return lambda: call().cpu()


# A call that works in PyTorch, and what a card's error has in it.
REFUSED = {
    "float64 mm": (
        lambda: ones(2, 2, dtype=torch.double).mm(ones(2, 2, dtype=torch.double)),
        "161002",
    ),
    "pooling with dilation": (lambda: F.max_pool2d(ones(1, 1, 4, 4), 2, dilation=2), "dilation"),
    "float32 mask": (
        lambda: F.scaled_dot_product_attention(*[halves(1, 1, 2, 8)] * 3, ones(2, 2)),
        "ERR01007",
    ),
    "complex abs": (lambda: ones(2, dtype=torch.cfloat).abs(), "161002"),
    "bfloat16 replicate": (
        lambda: F.pad(ones(1, 1, 3, dtype=torch.bfloat16), (1, 1), mode="replicate"),
        "161002",
    ),
    "tiled foreach": (clip_tiled_gradient, "internal format"),
    "steep interpolate": (
        fault(lambda: F.interpolate(ones(1, 9, 6720), scale_factor=1 / 480, mode="linear")),
        "507015",
    ),
    "shift by a tensor": (fault(lambda: longs(8).int() >> torch.tensor(1).npu()), "507018"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_is_a_finding_and_in_strict_mode_an_error(name):
    call, text = REFUSED[name]
    found = run_fresh(lambda: messages(call)[1])
    assert [message for message in found if message.startswith("chip: ")]
    with pytest.raises(RuntimeError, match=text):
        run_fresh(call, strict=1)


@pytest.mark.fresh(strict=1)
def test_a_refusal_says_what_to_do_and_leaves_the_device_usable():
    with pytest.raises(RuntimeError) as caught:
        REFUSED["float64 mm"][0]()
    for part in ("mm", "self", "DT_DOUBLE", torch.npu.get_device_name(), "DT_FLOAT16", "Cast"):
        assert part in str(caught.value)
    assert ones(2, 2).mm(ones(2, 2)).sum().item() == 8


@pytest.mark.fresh(strict=1)
def test_a_known_fault_is_as_narrow_as_its_report():
    assert F.interpolate(ones(1, 9, 6720), scale_factor=1 / 2, mode="linear").sum().item() == 30240
    assert (longs(8).int() >> 1).item() == (longs(8).int() >> longs(1).int()).item() == 4


@pytest.mark.fresh(strict=1)
def test_what_a_card_accepts():
    x, labels = torch.randn(3, 4), torch.tensor([0, 3, 1])
    torch.testing.assert_close(
        F.cross_entropy(x.npu(), labels.int().npu()).cpu(), F.cross_entropy(x, labels)
    )
    z = torch.randn(3, dtype=torch.cfloat)
    torch.testing.assert_close((z.npu() / z.flip(0).npu()).cpu(), z / z.flip(0))


@pytest.mark.parametrize(
    ("settings", "compatible", "form"),
    [
        ({}, False, "none"),
        ({"strict": 1}, False, "tanh"),
        ({"numerics": "card"}, False, "tanh"),
        ({"strict": 1}, True, "none"),
        ({"strict": 1, "chip": "950"}, False, "none"),
    ],
)
def test_the_form_of_gelu(settings, compatible, form):
    def gelu():
        torch.npu.use_compatible_impl(compatible)
        return messages(lambda: F.gelu(torch.tensor(2.7).npu()).item())

    value, found = run_fresh(gelu, **settings)
    assert value == pytest.approx(F.gelu(torch.tensor(2.7), approximate=form).item(), abs=1e-5)
    assert found == []


def step_with_infinite_gradient(scaler, **options):
    weight = ones(1).requires_grad_()
    optimizer = torch.optim.AdamW([weight], **options)
    scaler.scale(weight.sum() * torch.inf).backward()
    scaler.step(optimizer)
    return weight.item()


def test_fused_adamw_ignores_found_inf():
    def step():
        return messages(
            lambda: step_with_infinite_gradient(torch.amp.GradScaler("npu"), fused=True)
        )

    weight, found = step()
    assert weight == 1
    assert [message for message in found if "found_inf" in message]
    assert run_fresh(step, strict=1)[0] != 1


def test_only_a_dynamic_scaler_skips_a_step():
    assert step_with_infinite_gradient(torch.npu.amp.GradScaler()) == 1
    assert step_with_infinite_gradient(torch.npu.amp.GradScaler(dynamic=False)) != 1


def test_pooling_gives_indices_and_a_finding_outside_strict_mode():
    x = torch.randn(1, 1, 4, 4)
    (_, indices), found = messages(lambda: F.max_pool2d(x.npu(), 2, return_indices=True))
    assert indices.tolist() == F.max_pool2d(x, 2, return_indices=True)[1].tolist()
    assert [message for message in found if "int8 mask" in message]
    assert messages(lambda: F.max_pool2d(x.npu(), 2))[1] == []


def test_elapsed_time_waits_for_both_events():
    start, end = (torch.npu.Event(enable_timing=True) for _ in range(2))
    with waiting() as wait:
        start.record()
        end.record()
        start.elapsed_time(end)
    assert wait.waited


def test_priority_range_exists_and_raises():
    with pytest.raises(RuntimeError, match="priority_range"):
        torch.npu.Stream.priority_range()


def test_a_generator_state_of_8_bytes_is_a_seed():
    short, seeded = torch.Generator("npu"), torch.Generator("npu").manual_seed(7)
    short.set_state(torch.tensor([7]).view(torch.uint8))
    assert torch.equal(*(torch.rand(9, generator=each, device="npu") for each in (short, seeded)))


@pytest.mark.parametrize(
    "entry",
    [
        *("pinned_reserve_segment_size_mb:64", "pinned_max_round_threshold_mb:64"),
        *("pinned_max_cached_size_mb:64", "release_lock_on_npumalloc:True"),
        *("throw_on_npumalloc_oom:True", "expandable_segments:False,max_split_size_mb:64"),
    ],
)
def test_allocator_settings_that_a_card_takes(entry):
    assert run_fresh(lambda: ones(2).sum().item(), PYTORCH_NPU_ALLOC_CONF=entry) == 2


@pytest.mark.parametrize("entry", ["max_split_size_mb:64", "garbage_collection_threshold:0.5"])
def test_allocator_settings_that_exclude_expandable_segments(entry):
    with pytest.raises(RuntimeError, match="only one of the two"):
        run_fresh(lambda: ones(2), PYTORCH_NPU_ALLOC_CONF=f"{entry}, expandable_segments: True")


@pytest.mark.fresh(PYTORCH_NPU_ALLOC_CONF="per_process_memory_fraction:0.001")
def test_the_memory_fraction_as_a_setting():
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(2**28, dtype=torch.uint8, device="npu")


@pytest.mark.fresh
def test_a_format_follows_views_and_checkpoints():
    import torch_npu

    x = tiled(4, 6)
    file = io.BytesIO()
    torch.save(x, file)
    file.seek(0)
    assert torch_npu.get_npu_format(x.T) == 29
    assert torch_npu.get_npu_format(torch_npu.npu_format_cast(x, 2)) == 2
    assert torch.equal(torch.load(file).cpu(), torch.ones(4, 6))


@pytest.mark.parametrize("way", ["autocast", "weights"])
@pytest.mark.parametrize("name", ["llama", "qwen2", "bert", "resnet"])
def test_a_bfloat16_training_step_has_no_finding(name, way):
    def step():
        model, batch = models.to_device(*models.build(name))
        if way == "weights":
            model.bfloat16()
            batch = {key: x.bfloat16() if x.is_floating_point() else x for key, x in batch.items()}
        optimizer = torch.optim.AdamW(model.parameters())
        with (
            torch.autocast("npu", torch.bfloat16) if way == "autocast" else contextlib.nullcontext()
        ):
            loss = model(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()

    assert messages(step)[1] == []
