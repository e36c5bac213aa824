"""Libraries patch these, and call them only to share a tensor with another process."""

from hostnpu.npu._lacking import lacking
from hostnpu.npu.streams import SHARING

__all__ = ["rebuild_npu_event", "rebuild_npu_tensor"]

rebuild_npu_event = lacking("rebuild_npu_event", SHARING)
rebuild_npu_tensor = lacking("rebuild_npu_tensor", SHARING)
