"""The versions that libraries put into their reports."""

import torch
import torch_npu


def get_cann_version() -> str:
    return str(torch.version.cann)


def get_torch_npu_version() -> str:
    return torch_npu.__version__
