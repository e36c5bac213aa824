"""On a card, the ATB library loads only when a program asks for it."""


def _register_atb_extensions() -> None:
    """Here `torch.ops.atb` is complete once torch_npu is imported."""
