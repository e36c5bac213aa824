"""The names of `torch.npu` that make sense only with a card, or with the vendor's compilers."""

from hostnpu.npu._lacking import all_lacking

SUPER_KERNELS = "it steers the vendor's compiler, which joins a graph's kernels into one"

FUNCTIONS = all_lacking(
    {
        "it measures how busy a card is": "utilization",
        "it finds or mends faults of a card's hardware": """
            check_uce_in_memory restart_device stop_device stress_detect""",
        "it writes files for the vendor's tools, which tune or compare a card's kernels": """
            finalize_dump init_dump set_aoe set_dump""",
        "it needs the vendor's service that hides a model's data": """
            obfuscation_calculate obfuscation_finalize obfuscation_initialize""",
        SUPER_KERNELS: "super_kernel_scope_begin super_kernel_scope_end",
    }
)
