"""Options of the card's collector, which do not change the trace that is recorded here."""

from typing import Any

from hostnpu import _C


class ProfilerLevel:
    Level_none = "Level_none"
    Level0 = "Level0"
    Level1 = "Level1"
    Level2 = "Level2"


class ExportType:
    Text = "text"
    Db = "db"


class AiCMetrics:
    AiCoreNone = "ACL_AICORE_NONE"
    ArithmeticUtilization = "ACL_AICORE_ARITHMETIC_UTILIZATION"
    L2Cache = "ACL_AICORE_L2_CACHE"
    Memory = "ACL_AICORE_MEMORY_BANDWIDTH"
    MemoryAccess = "ACL_AICORE_MEMORY_ACCESS"
    MemoryL0 = "ACL_AICORE_L0B_AND_WIDTH"
    MemoryUB = "ACL_AICORE_MEMORY_UB"
    PipeUtilization = "ACL_AICORE_PIPE_UTILIZATION"
    ResourceConflictRatio = "ACL_AICORE_RESOURCE_CONFLICT_RATIO"


class HostSystem:
    CPU = "cpu"
    DISK = "disk"
    MEM = "mem"
    NETWORK = "network"
    NUMA = "numa"
    OSRT = "osrt"


def _values(choices: type) -> set[str]:
    return {value for name, value in vars(choices).items() if not name.startswith("_")}


def supported_profiler_level() -> set[str]:
    return _values(ProfilerLevel)


def supported_ai_core_metrics() -> set[str]:
    return _values(AiCMetrics)


def supported_export_type() -> set[str]:
    return _values(ExportType)


class _ExperimentalConfig:
    def __init__(
        self,
        profiler_level: str = ProfilerLevel.Level0,
        aic_metrics: str = AiCMetrics.PipeUtilization,
        l2_cache: bool = False,
        msprof_tx: bool = False,
        mstx: bool = False,
        data_simplification: bool = True,
        record_op_args: bool = False,
        op_attr: bool = False,
        gc_detect_threshold: float | None = None,
        export_type: str | list[str] = ExportType.Text,
        host_sys: list[str] | None = None,
        mstx_domain_include: list[str] | None = None,
        mstx_domain_exclude: list[str] | None = None,
        sys_io: bool = False,
        sys_interconnection: bool = False,
        **unknown: Any,
    ) -> None:
        reason = f"torch_npu's _ExperimentalConfig has no argument {', '.join(unknown)}."
        if unknown and not _C.tolerate(reason):
            raise TypeError(reason)
        self.profiler_level = profiler_level
        self.export_type = [export_type] if isinstance(export_type, str) else export_type
        self.gc_detect_threshold = gc_detect_threshold
        self.record_op_args = record_op_args
        self.tx_enabled = mstx or msprof_tx
        self.with_gc = gc_detect_threshold is not None
