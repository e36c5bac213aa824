from typing import NoReturn


def rebuild_npu_tensor(*arguments: object) -> NoReturn:
    raise NotImplementedError("hostnpu does not implement sharing tensors between processes")
