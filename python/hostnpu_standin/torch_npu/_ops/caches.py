"""Storing keys and values in a cache, and loading them from it."""

import torch

from hostnpu import _C

from .call import Call
from .registry import define, define_in_python, no_results


def scatter(call: Call, _: None) -> None:
    keys, values = (call.key, call.key_cache), (call.value, call.value_cache)
    compression = call.compress_lens, call.compress_seq_offsets, call.seq_lens
    _C.launch(
        "aclnnScatterPaKvCache", *keys, call.slot_mapping, *values, *compression, call.cache_mode
    )


CACHES = "Tensor key, Tensor value, Tensor(a!) key_cache, Tensor(b!) value_cache"
define(
    f"npu_scatter_pa_kv_cache({CACHES}, Tensor slot_mapping, *, Tensor? compress_lens=None,"
    " Tensor? compress_seq_offsets=None, Tensor? seq_lens=None, str? cache_mode='PA_NZ') -> ()",
    no_results,
    scatter,
)
define(
    f"atb::_npu_reshape_and_cache({CACHES}, Tensor slot_indices) -> ()",
    no_results,
    lambda call, _: _C.launch("hostnpuReshapeAndCache", *call.arguments.values()),
)


def gather(call: Call, _: None) -> None:
    *operands, starts, is_cumulative = call.arguments.values()
    _C.launch("aclnnGatherPaKvCache", *operands, starts, "Norm", is_cumulative)


def load(call: Call, results: tuple[torch.Tensor, torch.Tensor]) -> None:
    operands = call.key_cache, call.value_cache, call.block_table, call.context_lens
    _C.launch("aclnnGatherPaKvCache", *operands, *results, call.seq_starts, "Norm", call.cumsum)


def loaded_rows(call: Call) -> tuple[torch.Tensor, ...]:
    """Their number depends on the lengths, so the host reads those, as it must on a card."""
    if call.is_traced:
        rows = torch.library.get_ctx().new_dynamic_size()
    else:
        lengths = call.context_lens.flatten().tolist()
        rows = max(sum(lengths[-1:] if call.cumsum else lengths), 0)
    return tuple(x.new_empty([rows, *x.shape[2:]]) for x in (call.key_cache, call.value_cache))


define(
    "npu_gather_pa_kv_cache(Tensor key_cache, Tensor value_cache, Tensor block_tables,"
    " Tensor seq_lens, Tensor(a!) key, Tensor(b!) value, *, Tensor? seq_offset=None,"
    " bool is_seq_lens_cumsum=False) -> ()",
    no_results,
    gather,
)
LOAD = (
    "Tensor key_cache, Tensor value_cache, Tensor block_table, Tensor context_lens, *,"
    " Tensor? seq_starts=None, bool cumsum=False"
)
define(f"atb::npu_paged_cache_load({LOAD}) -> (Tensor, Tensor)", loaded_rows, load)
define(
    f"atb::npu_paged_cache_load.out({LOAD}, Tensor(a!) key, Tensor(b!) value)"
    " -> (Tensor(a!), Tensor(b!))",
    lambda call: (call.key, call.value),
    load,
)


def latent_results(call: Call) -> tuple[torch.Tensor, ...]:
    """The vendor's schema does not say that the first two are the caches themselves."""
    caches = call.k_cache, call.ckv_cache
    rows = call.kv.shape[:-1]
    parts = (call.kv.new_empty([*rows, *x.shape[-1:]]) for x in (call.cos, call.gamma))
    return *(map(torch.empty_like, caches) if call.is_traced else caches), *parts


def cache_latents(call: Call, results: tuple[torch.Tensor, ...]) -> None:
    _C.launch("aclnnKvRmsNormRopeCacheV2", *call.arguments.values(), *results[2:])


define(
    "npu_kv_rmsnorm_rope_cache(Tensor kv, Tensor gamma, Tensor cos, Tensor sin, Tensor index,"
    " Tensor k_cache, Tensor ckv_cache, *, Tensor? k_rope_scale=None, Tensor? c_kv_scale=None,"
    " Tensor? k_rope_offset=None, Tensor? c_kv_offset=None, Tensor? v=None, float epsilon=1e-5,"
    " str cache_mode='Norm', bool is_output_kv=False) -> (Tensor, Tensor, Tensor, Tensor)",
    latent_results,
    cache_latents,
)


def update(call: Call, out: torch.Tensor) -> None:
    if out is not call.self:
        out.copy_(call.self)
    _C.launch("aclnnScatterNdUpdate", out, call.indices, call.updates)


define(
    "npu_scatter_nd_update_(Tensor(a!) self, Tensor indices, Tensor updates) -> Tensor(a!)",
    lambda call: call.self,
    update,
)
define(
    "npu_scatter_nd_update(Tensor self, Tensor indices, Tensor updates) -> Tensor",
    lambda call: call.self.new_empty(call.self.shape),
    update,
)


def check_prefetch(call: Call) -> None:
    """On a card it only warms a cache, so there is nothing to do but to check it."""
    size = call.self.numel() * call.self.element_size()
    if call.max_size <= 0 or not 0 <= call.offset < size:
        call.refuse(
            f"max_size is {call.max_size} and offset is {call.offset}, but the first must be "
            f"positive, and the second within the tensor's {size} bytes"
        )


define_in_python(
    "npu_prefetch(Tensor self, Tensor? dependency, int max_size, int offset=0) -> ()",
    check_prefetch,
)
