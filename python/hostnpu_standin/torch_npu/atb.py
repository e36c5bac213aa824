"""The operators of the vendor's ATB library that are not at the top level of torch_npu."""

import torch

npu_multi_head_latent_attention = torch.ops.atb.npu_multi_head_latent_attention
npu_paged_cache_load = torch.ops.atb.npu_paged_cache_load
