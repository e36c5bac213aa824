"""`hostnpu prefix`, `ops` and `info`."""

import json
from pathlib import Path

import pytest
import torch

from hostnpu.cli import main
from support import rules, run_python


def command(*arguments, **settings):
    return run_python("-m", "hostnpu", *arguments, **settings)


def test_prefix():
    prefix = Path(command("prefix").stdout.removesuffix("\n"))
    assert all((prefix / name).exists() for name in ("include/acl/acl.h", "set_env.sh"))


def test_none_imports_pytorch():
    script = (
        "import sys; from hostnpu.cli import main\n"
        "assert [main([name]) for name in ('prefix', 'ops', 'info')] == [0, 0, 0]\n"
        "assert 'torch' not in sys.modules"
    )
    output = run_python("-c", script).stdout
    assert "Ascend910B3 (family A2" in output and "host route" in output


def test_info_follows_the_environment():
    settings = {"chip": "310p", "devices": 3, "memory": "128MiB", "isa": "baseline", "strict": 1}
    info = json.loads(command("info", "--json", **settings).stdout)
    assert (info["chip"], info["family"], info["devices"]) == ("Ascend310P3", "310P", 3)
    assert (info["memory"], info["card_memory"]) == (2**27, 24 * 2**30)
    assert (info["kernel_level"], info["strict"], info["check"]) == ("baseline", True, True)
    assert set(info["dtypes"]) == {dtype.name for dtype in rules.BASE | rules.WIDE}
    assert info["versions"]["torch"].partition("+")[0] == torch.__version__.partition("+")[0]


@pytest.mark.parametrize("variable", ["HOSTNPU_CHIP", "HOSTNPU"])
def test_a_bad_setting_is_a_message(variable):
    result = run_python("-m", "hostnpu", "info", check=False, **{variable: "4090"})
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f"hostnpu: {variable}") and "4090" in result.stderr


def test_ops_lists_the_documented_dtypes(capsys):
    main(["ops", "--json"])
    table = {operator["name"]: operator for operator in json.loads(capsys.readouterr().out)}
    for name, expected in rules.DTYPES.items():
        assert table[name]["chips"] == [chip for chip in rules.CHIPS if expected[chip]]
        assert table[name]["other_dtypes"] == "refused"
        last = table[name]["parameters"][0 if name == "aclnnSignBitsPack" else -1]["dtypes"]
        for chip in rules.CHIPS:
            assert set(last.get(chip, ())) == {dtype.name for dtype in expected[chip]}
    assert table["aclnnNeg"]["other_dtypes"] == "host route"


def test_ops_filters():
    def listed(*options):
        table = json.loads(command("ops", "--json", *options).stdout)
        return {operator["name"]: operator["chips"] for operator in table}

    assert listed("torch_npu.npu_sign_bits", "--chip", "ascend310p1") == {
        "aclnnSignBitsUnpack": ["310P"],
        "aclnnSignBitsPack": ["310P"],
    }
    assert listed("cast", "mul", "--dtype", "int4")["aclnnCast"] == ["950"]
    assert "aclnnMul" not in listed("--dtype", "int4")
    assert listed("aclnnMuls", "--dtype", "torch.bfloat16") == {"aclnnMuls": ["A2", "A3", "950"]}


def test_ops_shows_the_other_routes_on_request():
    names = "flip", "aclnnAddLayerNormGrad", "aclnnMuls"
    table = json.loads(command("ops", "--json", "--all", *names).stdout)
    routes = {operator["name"]: operator["route"] for operator in table}
    assert routes == {"aclnnFlip": "host", "aclnnAddLayerNormGrad": "none", "aclnnMuls": "aclnn"}
    text = command("ops", "--all", *names).stdout
    assert (
        "On the host route: aclnnFlip\n" in text
        and "Not implemented: aclnnAddLayerNormGrad" in text
    )
    assert "aclnnFlip" not in command("ops", *names).stdout


@pytest.mark.parametrize("option", ["--chip", "--dtype"])
def test_ops_refuses_an_unknown_name(option):
    result = run_python("-m", "hostnpu", "ops", option, "nonsense", check=False)
    assert result.returncode == 2 and option in result.stderr and "nonsense" in result.stderr
