"""What the fused attention accepts."""

from itertools import pairwise

import torch

from ..call import A2_AND_LATER, FLOATS, Call, Code, chip_family
from . import layout

WIDTH_LIMIT = 768

# The sparse modes that take a mask of a fixed shape, whatever the lengths.
COMPRESSED_MASKS = {2: (2048, 2048), 3: (2048, 2048), 4: (2048, 2048), 6: (3072, 2048)}


def check_forward(call: Call) -> None:
    check_shared(call)
    call.check_unused("dropout_mask", "seed", "offset")


def check_backward(call: Call) -> None:
    check_shared(call)
    for name in ("softmax_max", "softmax_sum", "attention_in"):
        if call.arguments[name] is None:
            call.refuse(f"{name} is None; pass the result of npu_fusion_attention")
    call.check_dtype([call.query.dtype], "dy", "attention_in")
    call.check_dtype([torch.float32], "softmax_max", "softmax_sum")
    for name in ("dy", "attention_in"):
        call.check_shape(name, layout.output_shape(call))
    for name in ("softmax_max", "softmax_sum"):
        call.check_shape(name, layout.statistic_shape(call))


def check_shared(call: Call) -> None:
    if chip_family() not in A2_AND_LATER:
        call.refuse(f"needs an A2 chip or later; this is a {chip_family()}", Code.UNSUPPORTED)
    if call.padding_mask is not None:
        call.refuse("padding_mask is not supported; use atten_mask", Code.UNSUPPORTED)
    if not 0 < call.keep_prob <= 1:
        call.refuse(f"keep_prob is {call.keep_prob}; accepted: (0, 1]", Code.VALUE)
    call.check_unused("sink")
    call.check_dtype(FLOATS, "query")
    call.check_dtype([call.query.dtype], "key", "value", "pse")
    check_operands(call)
    if layout.layout(call) == "TND":
        call.check_choice("softmax_layout", ("", "TND"))
        call.check_unused("pse")
        check_sequence_ends(call)
    else:
        call.check_choice("softmax_layout", ("",))
        call.check_broadcast("pse", layout.score_shape(call))
    check_mask(call)


def check_operands(call: Call) -> None:
    axes = layout.layout(call)
    if axes not in layout.RANKS:
        call.check_choice("input_layout", layout.RANKS)
    call.check_rank([layout.RANKS[axes]], "query", "key", "value")

    def refuse(rule: str) -> None:
        named = call.tensors("query", "key", "value")
        shapes = ", ".join(f"{name} {list(tensor.shape)}" for name, tensor in named)
        call.refuse(f"{rule}; got {shapes} in layout {axes}, and head_num {call.head_num}")

    def divides(part: int, whole: int) -> bool:
        return part > 0 and whole > 0 and whole % part == 0

    if axes.endswith("H"):
        hidden = call.query.shape[2]
        if not divides(call.head_num, hidden):
            refuse("head_num must divide the query's last axis")
        if not divides(hidden // call.head_num, call.key.shape[2]):
            refuse("the head width must divide the key's last axis")
        if not divides(layout.key_heads(call), call.value.shape[2]):
            refuse("the number of key heads must divide the value's last axis")
    query, key, value = layout.operands(call)
    if query.shape[1] != call.head_num:
        refuse("head_num must be the query's number of heads")
    if not divides(key.shape[1], call.head_num):
        refuse("the number of key heads must divide head_num")
    if query.shape[0] != key.shape[0] or query.shape[3] != key.shape[3]:
        refuse("query and key must agree in batch size and head width")
    if key.shape[:3] != value.shape[:3]:
        refuse("key and value must agree in batch size, heads and length")
    if query.shape[3] > WIDTH_LIMIT or value.shape[3] > WIDTH_LIMIT:
        refuse(f"the head width must be at most {WIDTH_LIMIT}")


def check_sequence_ends(call: Call) -> None:
    rows, columns = call.actual_seq_qlen, call.actual_seq_kvlen
    if not rows or not columns or len(rows) != len(columns):
        call.refuse(
            f"layout TND needs actual_seq_qlen and actual_seq_kvlen of one length; got {rows} and "
            f"{columns}"
        )
    for name, tokens in ("actual_seq_qlen", call.query), ("actual_seq_kvlen", call.key):
        ends = call.arguments[name]
        if ends[0] <= 0 or ends[-1] != tokens.shape[0] or any(a > b for a, b in pairwise(ends)):
            call.refuse(
                f"{name} is {ends}; it must hold cumulative end offsets, with no leading 0, up to "
                f"{tokens.shape[0]}",
                Code.VALUE,
            )


def check_mask(call: Call) -> None:
    packed = layout.layout(call) == "TND"
    call.check_choice("sparse_mode", (0, 1, 2, 3, 4, 6, 7, 8) if packed else range(7))
    if call.atten_mask is None:
        return
    if call.sparse_mode in (7, 8):
        call.lack(f"sparse_mode {call.sparse_mode}")
    call.check_dtype((torch.bool, torch.uint8), "atten_mask")
    batch, heads, *plane = layout.score_shape(call)
    if call.sparse_mode in COMPRESSED_MASKS:
        call.check_shape("atten_mask", COMPRESSED_MASKS[call.sparse_mode])
    elif packed:
        sides = zip(*layout.sequences(call), strict=True)
        call.check_shape("atten_mask", [max(run.stop - run.start for run in s) for s in sides])
    else:
        call.check_shape(
            "atten_mask", plane, [1, 1, *plane], [batch, 1, *plane], [batch, heads, *plane]
        )
    count = len(call.actual_seq_qlen) if packed else batch
    if call.sparse_mode in (5, 6) and len(call.prefix or ()) != count:
        call.refuse(f"prefix is {call.prefix}; this sparse_mode needs {count} lengths", Code.VALUE)


def check_window(call: Call) -> None:
    """Reads the mask, so it is left out while tracing and when the window excludes nothing."""
    if call.atten_mask is None or call.sparse_mode != 0:
        return
    rows, columns = call.atten_mask.shape[-2:]
    if call.pre_tockens >= rows - 1 and call.next_tockens >= columns - 1:
        return
    attends = call.atten_mask == 0
    if (attends.tril(-call.pre_tockens - 1) | attends.triu(call.next_tockens + 1)).any():
        call.refuse(
            f"atten_mask lets positions attend outside the window of pre_tockens "
            f"{call.pre_tockens} and next_tockens {call.next_tockens}",
            Code.VALUE,
        )
