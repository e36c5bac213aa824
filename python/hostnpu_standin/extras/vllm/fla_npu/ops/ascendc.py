"""Only models with linear attention call these."""

from typing import NoReturn


def _absent(*arguments: object, **keywords: object) -> NoReturn:
    raise NotImplementedError("hostnpu does not implement the linear attention of fla_npu")


causal_conv1d_fn = causal_conv1d_update = chunk_kda_fwd = fused_q_kv_rmsnorm = _absent
recurrent_gated_delta_rule = recurrent_kda = _absent
