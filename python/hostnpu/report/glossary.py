"""The words of a report, for a reader who has not seen the manual."""

KINDS = {
    "race": "Two accesses to the same memory that nothing orders. A card may give other values "
    "on each run.",
    "chip": "torch_npu differs from PyTorch here. A card refuses the call or answers otherwise.",
    "precision": "Values that a card would not keep.",
    "fallback": "A card has no kernel for this. It waits, and computes on the CPU.",
    "slow": "It works on a card, but on a path that is known to be slow or to need much memory.",
    "untested": "No source shows that this dtype works. It may work all the same.",
    "assumed": "A dry run did not compute what the program needed here, and made something up.",
}

WORDS = {
    "via": "The line of an installed package that your line had called.",
    "wait": "The program stops until the device has caught up, as in item(), cpu(), a blocking "
    "upload or synchronize(). On a card, the device is then idle until the next launch.",
    "launch": "One operator or collective on a device. Views and transfers are not launches.",
    "aclnn": "An operator that ran in hostnpu's own kernel.",
    "host route": "An operator that hostnpu computed with PyTorch's CPU code. That says nothing "
    "about a card: only a fallback finding means that a card would use the CPU.",
    "collective": "An exchange between ranks, such as all_reduce. A card runs it on the device.",
    "step": "The end of an optimiser's step().",
    "allocated": "The memory that tensors hold.",
    "reserved": "The memory that PyTorch's allocator holds, in use or not. This has to fit.",
}
