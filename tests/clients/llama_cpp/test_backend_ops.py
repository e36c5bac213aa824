"""ggml's own tests of each operator, against its CPU backend."""

import re

import backend_ops
import pytest

# The cases that fail on ggml's side. docs/llama-cpp.md has the cause of each.
FAULTS_OF_GGML = [
    r"MUL_MAT_ID\(.*skip=1",
    r"CONCAT\(type=(q|iq|mx|nv|tq)",
    r"SET_ROWS\(type_src=f16,type_dst=f32",
    r"GET_ROWS\(type=q8_0,.*\b(v|vs0)=1",
    r"ADD\(.*f8_e4m3",
    r"TIMESTEP_EMBEDDING\(.*dim=\d*[13579],",
    r"SWIGLU_CLAMP\(type=bf16",
    r"ROPE\(type=f32,ne_a=\[256,8,512,1\]",
    r"FLASH_ATTN_EXT\(.*mask_ne23=\[2,2\]",
]


def is_known(case):
    return any(re.match(pattern, case) for pattern in FAULTS_OF_GGML)


def failures(cases):
    verdicts = backend_ops.verdicts(cases)
    return {case: said for case, said in verdicts.items() if said not in ("OK", "not supported")}


def test_the_first_cases_of_each_operator():
    operators = backend_ops.supported().values()
    cases = [case for own in operators for case in own[:3] if not is_known(case)]
    assert len(operators) > 50
    assert failures(cases) == {}


@pytest.mark.long
def test_every_case():
    failed = {}
    for own in backend_ops.supported().values():
        failed |= failures(own)
    assert {case: said for case, said in failed.items() if not is_known(case)} == {}
    assert all(any(re.match(each, case) for case in failed) for each in FAULTS_OF_GGML)
    # ggml ends the process with abort(). Any other signal would be a crash.
    assert all(said == "FAIL" or said.startswith("status -6:") for said in failed.values())
