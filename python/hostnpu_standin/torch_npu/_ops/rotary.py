"""Rotary position embedding: x * r1 + R(x) * r2."""

import torch

from hostnpu import _C

from .call import Call
from .registry import Gradient, define, no_results

MODES = ("half", "interleave", "quarter", "interleave-half")  # In the order of their numbers.


def mode_of(call: Call) -> int:
    call.check_choice("rotary_mode", MODES)
    return MODES.index(call.rotary_mode)


def rotary_mul(call: Call, out: torch.Tensor) -> None:
    operands = call.self, call.r1, call.r2, mode_of(call)
    if call.rotate is None:
        _C.launch("aclnnRotaryPositionEmbedding", *operands, out)
    else:
        _C.launch("aclnnRotaryPositionEmbeddingV2", *operands, call.rotate, out)


def rotary_mul_backward(call: Call, results: tuple[torch.Tensor, ...]) -> None:
    operands = call.grad, call.r1, call.r2, call.self, mode_of(call)
    _C.launch("aclnnRotaryPositionEmbeddingGrad", *operands, *results)


def rotary_mul_gradient(call: Call, grad: torch.Tensor) -> dict[str, torch.Tensor]:
    if call.rotate is not None:
        call.refuse("there is no backward when rotate is given")
    found = torch.ops.npu.npu_rotary_mul_backward(
        grad, call.self, call.r1, call.r2, call.rotary_mode
    )
    return dict(zip(("self", "r1", "r2"), found, strict=True))


define(
    "npu_rotary_mul(Tensor self, Tensor r1, Tensor r2, str rotary_mode='half', Tensor? rotate=None)"
    " -> Tensor",
    lambda call: call.self.new_empty(call.self.shape),
    rotary_mul,
    Gradient(rotary_mul_gradient),
)
define(
    "npu_rotary_mul_backward(Tensor grad, Tensor self, Tensor r1, Tensor r2,"
    " str rotary_mode='half') -> (Tensor, Tensor, Tensor)",
    lambda call: tuple(x.new_empty(x.shape) for x in (call.self, call.r1, call.r2)),
    rotary_mul_backward,
)

define(
    "npu_interleave_rope(Tensor x, Tensor cos, Tensor sin) -> Tensor",
    lambda call: call.x.new_empty(call.x.shape),
    lambda call, out: _C.launch("aclnnInterleaveRope", *call.arguments.values(), out),
)

LAYOUTS = {"BSND": 1, "BSH": 1, "SBND": 2, "BNSD": 3, "TND": 4}


def rotate_both(call: Call, _: object) -> None:
    call.check_choice("layout", LAYOUTS)
    *operands, layout, mode = call.arguments.values()
    _C.launch("aclnnApplyRotaryPosEmbV2", *operands, LAYOUTS[layout], mode)


def like_query_and_key(call: Call) -> tuple[torch.Tensor, torch.Tensor]:
    return call.query.new_empty(call.query.shape), call.key.new_empty(call.key.shape)


# It works in place, although the vendor's schema does not say so.
define(
    "npu_apply_rotary_pos_emb(Tensor query, Tensor key, Tensor cos, Tensor sin, str layout='BSND',"
    " str rotary_mode='half') -> (Tensor, Tensor)",
    lambda call: like_query_and_key(call) if call.is_traced else (call.query, call.key),
    rotate_both,
)


def rotate_by_positions(call: Call, results: tuple[torch.Tensor, torch.Tensor]) -> None:
    call.check_choice("rotary_mode", ("half", "interleave", None))
    call.check_choice("cache_mode", ("default", "interleave", None))
    operands = call.positions, call.query, call.key, call.cos_sin_cache, call.mrope_section
    modes = call.rotary_mode != "interleave", call.cache_mode == "interleave"
    _C.launch("aclnnRopeWithSinCosCacheV2", *operands, call.head_size, *modes, *results)


define(
    "npu_mrope(Tensor positions, Tensor query, Tensor key, Tensor cos_sin_cache, int head_size, *,"
    " int[]? mrope_section=None, str? rotary_mode='half', str? cache_mode='default')"
    " -> (Tensor, Tensor)",
    like_query_and_key,
    rotate_by_positions,
)

_first_caches: list[torch.Tensor] = []


def cache_in_force(call: Call) -> torch.Tensor:
    """The vendor's adapter keeps the first cache that it is given, and ignores all later ones."""
    given = call.cos_sin_cache
    first = _first_caches[0] if _first_caches else given
    is_another = (first.data_ptr(), first.shape) != (given.data_ptr(), given.shape)
    if is_another and _C.tolerate(
        f"{call.operator}: a card keeps using the first cos_sin_cache of the process, but this is "
        "another tensor. Pass one cache to every call, or use npu_mrope."
    ):
        return given
    return first


def rotate_in_place(call: Call, _: None) -> None:
    cache = cache_in_force(call)
    rows = (x.view(x.shape[0], -1) if x.dim() > 2 else x for x in (call.query, call.key))
    _C.launch(
        "hostnpuRotaryEmbedding", call.positions, *rows, cache, call.head_size, call.is_neox_style
    )
    _first_caches[:] = _first_caches or [cache]


define(
    "atb::_npu_rotary_embedding(Tensor positions, Tensor(a!) query, Tensor(b!) key, int head_size,"
    " Tensor cos_sin_cache, bool is_neox_style) -> ()",
    no_results,
    rotate_in_place,
    keeps_state=True,
)
