"""An operator under one of the vendor's names takes what the vendor's adapter passes."""

from pathlib import Path

import pytest

from hostnpu import support_table

LINES = Path(__file__).with_name("vendor_signatures.tsv").read_text().splitlines()
VENDOR = dict(line.split("\t") for line in LINES if not line.startswith("#"))
OPERATORS = {operator.name: operator for operator in support_table.operators()}

C_TYPES = {
    **dict.fromkeys("TO", "aclTensor*"),
    **dict.fromkeys(("L", "OL"), "aclTensorList*"),
    "S": "aclScalar*",
    "R": "aclScalarList*",
    "I": "aclIntArray*",
    "B": "aclBoolArray*",
    "F": "aclFloatArray*",
    "i": "int64_t",
}

# Released with parameters of ours, so the vendor's have another name.
RENAMED = {"hostnpuApplyAdamWByPowers": "aclnnApplyAdamW"}
NOT_CALLED_BY_THE_ADAPTER = {
    *("acldvppToDtype", "aclnnSignBitsPack", "aclnnSignBitsUnpack"),
    # llama.cpp calls these.
    *("aclnnArgsort", "aclnnGatherV2", "aclnnMaxPool", "aclnnPermute", "aclnnSlice"),
    *("aclnnSoftmaxCrossEntropyWithLogits", "aclnnTransMatmulWeight"),
    # The adapter has these from its library ATB.
    *("hostnpuLatentAttention", "hostnpuPagedAttention", "hostnpuReshapeAndCache"),
    *("hostnpuRotaryEmbedding", "hostnpuUnpaddedAttention"),
}


@pytest.mark.parametrize("name", sorted(OPERATORS.keys() - {*RENAMED.values()}))
def test_parameters(name):
    if name in NOT_CALLED_BY_THE_ADAPTER:
        assert name not in VENDOR
        return
    theirs = [kind.rstrip("?") for kind in VENDOR[RENAMED.get(name, name)].split(", ")]
    ours = [each.type.removeprefix("const ") for each in OPERATORS[name].parameters]
    assert ours == [C_TYPES.get(kind, kind).removeprefix("const ") for kind in theirs]


def test_every_name_that_the_adapter_knows_has_a_row():
    assert VENDOR.keys() <= OPERATORS.keys()
