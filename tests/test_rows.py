"""The generator that reads the operators' rows."""

import subprocess
import sys
from pathlib import Path

import pytest

from tools import chip_names
from tools.rows.emit import generate
from tools.rows.model import TYPES, RowError
from tools.rows.read import read_rows
from tools.rows.vocabulary import Vocabulary

ROOT = Path(__file__).parents[1]
VOCABULARY = Vocabulary.of(ROOT / "csrc")

ROW = """
[aclnnSample]
parameters = "Tensor self, Tensor other, Scalar alpha, int64_t mode, out Tensor out"
summary = "A sample."
kernel.dtypes = "Floats"
"""


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        file = tmp_path / "topic.toml"
        file.write_text(text)
        return {operator.name: operator for operator in read_rows([file], VOCABULARY)}

    return read_text


def signature(operator):
    return [f"{each.c_type} {each.name}" for each in operator.parameters]


def test_the_vocabulary_is_that_of_the_sources():
    assert VOCABULARY.chips == ["910", "310P", "310B", "A2", "A3", "950"]
    assert {"Floats", "Base"} <= set(VOCABULARY.dtype_sets)
    assert {"mul", "silu", "swiglu_backward"} <= set(VOCABULARY.formulas)
    assert {"ND", "NCHW"} <= set(VOCABULARY.formats)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("ranks = { slef = 2 }", "unknown parameter in ranks: 'slef'; accepted: self, other, out"),
        ("ranks = { mode = 2 }", "unknown parameter in ranks: 'mode'"),
        ('ranks = "4..2"', "neither a number nor a range"),
        ('rank = "2"', "unknown key 'rank'"),
        ('kernel.dtype = "Real"', "unknown key 'dtype'"),
        ('formula = "mull(self, other)"', "unknown formula 'mull'"),
        ('formula = "mul(self, others)"', "unknown parameter in formula: 'others'"),
        ('formula = "mul"', "cannot read the formula"),
        ('formula = "mul(self, other)"\nresult = "int"', "unknown result 'int'"),
        ('host = "out = add(self, others)"', "host reads 'others'"),
        ('host = "x = add(self, other)"', "host never sets out"),
        ('host = "out = (self"', "cannot read line 1 of host"),
        ('host = "out = [x for x in self]"', "host cannot have"),
        ('like = "aclnnLater"', "unknown earlier row in like: 'aclnnLater'"),
        ('unaligned = ["slef"]', "unknown parameter in unaligned: 'slef'"),
        ('kernel.lacks = ["modes"]', "'modes'"),
        ('aten = "mul"', "aten is 'mul', but must be a list"),
        ('card = [{ chips = ["A5"], absent = true, source = "s" }]', "unknown chip 'A5'"),
        ('card = [{ chips = [950], absent = true, source = "s" }]', "must be a str"),
        ("card = [{ absent = true }]", "the key 'source' is missing"),
        ('card = [{ source = "s" }]', "says nothing"),
        ('card = [{ dtypes = "Flaots", source = "s" }]', "unknown set of dtypes 'Flaots'"),
        ('card = [{ dtypes = { slef = "Real" }, source = "s" }]', "parameter in dtypes: 'slef'"),
        ('card = [{ dtype = "Real", source = "s" }]', "unknown key 'dtype'"),
        ('card = [{ formats = "NZ", source = "s" }]', "unknown format 'NZ'"),
        ('card = [{ same_dtype = { other = "x" }, source = "s" }]', "in same_dtype: 'x'"),
        ('card = [{ values = { self = 1 }, source = "s" }]', "parameter in values: 'self'"),
        ('card = [{ refuses = "Real", finding = true, source = "s" }]', "'aten' in the row"),
        ('forms.aclnnOther = "in-place"', "aclnnOther: unknown form 'in-place'"),
        ('forms.aclnnOther = "scalar inplace"', "the form 'scalar' must come before"),
        ('forms = { aclnnA = "scalar", aclnnB = "scalar" }', "aclnnA is this form already"),
        ('forms.Other = "scalar"', "must start with aclnn"),
        ('forms.aclnnA = { derive = "inplace", rename = { slef = "x" } }', "in rename: 'slef'"),
        ('forms.aclnnA = { derive = "foreach", fixed = { beta = 1 } }', "in fixed: 'beta'"),
    ],
)
def test_a_fault_names_its_file_and_row(read, lines, message):
    with pytest.raises(RowError) as caught:
        read(ROW + lines)
    assert str(caught.value).startswith("topic.toml: aclnnSample: ")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Tensor other", "Tenser other", "unknown type 'Tenser'"),
        ("Tensor other", "Tensor self", "two parameters have one name"),
        ("Tensor other,", "Tensor other", "cannot read the parameter"),
        ("int64_t mode", "int64_t? mode", "cannot be null"),
        ("int64_t mode", "out int64_t mode", "only tensors"),
        ('"Floats"', '{ self = "Floats" }', "kernel.dtypes has nothing for other"),
        ('"Floats"', '"card"', "no card rule has the dtypes of self"),
        ('summary = "A sample."', "", "the key 'summary' is missing"),
        ('"A sample."', '"A sample.', "line 4"),
    ],
)
def test_a_fault_in_the_required_keys(read, old, new, message):
    with pytest.raises(RowError, match="topic.toml: ") as caught:
        read(ROW.replace(old, new))
    assert message in str(caught.value)


def test_two_rows_may_not_share_a_name(read):
    with pytest.raises(RowError, match="aclnnSample: topic.toml has aclnnSample"):
        read(ROW + 'forms.aclnnSample = "scalar"')


def test_a_version_shares_a_plan_and_lacks_what_is_new(read):
    version = read(
        ROW
        + """
        [aclnnSampleV2]
        parameters = "Tensor self, Tensor other, Tensor? extra, int64_t mode, out Tensor out"
        like = "aclnnSample"
        """
    )["aclnnSampleV2"]
    assert version.body.arguments == ("self", "other", "{}", "mode", "out")
    assert [each.name for each in version.parameters if each.use == "lacks"] == ["extra"]


def test_forms(read):
    forms = read(
        ROW
        + """
        card = [{ chips = ["310B"], absent = true, source = "a page" }]
        forms.aclnnInplaceSample = { derive = "inplace", rename = { self = "selfRef" } }
        forms.aclnnSamples = "scalar"
        forms.aclnnForeachSamples = { derive = "scalar foreach_scalars", fixed = { alpha = 1 } }
        """
    )
    rest = ["const aclScalar* alpha", "int64_t mode"]
    assert signature(forms["aclnnInplaceSample"]) == [
        *("aclTensor* selfRef", "const aclTensor* other", *rest)
    ]
    assert signature(forms["aclnnSamples"]) == [
        *("const aclTensor* self", "const aclScalar* other", *rest, "aclTensor* out")
    ]
    assert signature(forms["aclnnForeachSamples"]) == [
        *("const aclTensorList* self", "const aclScalarList* other", "int64_t mode"),
        "aclTensorList* out",
    ]
    assert [bool(form.absent) for form in forms.values()] == [True, True, True, False]


def test_48_parameters_of_every_kind_compile(read, tmp_path):
    kinds = [*TYPES, *(f"{name}?" for name, kind in TYPES.items() if kind.optional_plan)]
    kinds += ["out Tensor", "inout Tensor?", "out TensorList", "out TensorList?"]
    parameters = ", ".join(f"{kinds[index % len(kinds)]} p{index}" for index in range(48))
    (operator,) = read(ROW.replace(ROW.split('"')[1], parameters)).values()
    for path, text in generate([operator], VOCABULARY.chips).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    without_pytorch = (path for path in tmp_path.rglob("*.cpp") if path.parent.name != "torch")
    sources = "".join(f'#include "{path}"\n' for path in without_pytorch)
    folders = [ROOT / "csrc", ROOT / "csrc/api/include", tmp_path, tmp_path / "include"]
    command = [
        "c++",
        "-std=c++20",
        "-fsyntax-only",
        *(f"-I{each}" for each in folders),
        "-xc++",
        "-",
    ]
    subprocess.run(command, input=sources, text=True, check=True)


def test_the_command_reports_a_fault_without_a_traceback(tmp_path):
    (tmp_path / "ops").mkdir()
    (tmp_path / "ops/topic.toml").write_text(ROW + "ranks = { slef = 2 }")
    command = [sys.executable, "-m", "tools.rows", tmp_path, tmp_path / "generated"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("topic.toml: aclnnSample: unknown parameter in ranks: 'slef'")


@pytest.mark.parametrize(
    ("name", "text", "count"),
    [
        ("a.cpp", 'bool old = family == "310P";', 1),
        ("a.cpp", 'auto chips = "A2 A3 950";', 3),
        ("a.cpp", "auto chip = Family::Ascend950;", 1),
        ("a.cpp", 'int n = 950;  // On the 310P, "A2".\n/* A3 */', 0),
        ("a.py", 'LATER = ("a2", "950")', 2),
        ("a.py", 'soc = "Ascend910B3"', 1),
        ("a.py", '"""On the A2."""\nsize = 950  # 310P', 0),
    ],
)
def test_code_may_not_name_a_chip(tmp_path, name, text, count):
    (tmp_path / name).write_text(text + "\n")
    assert len(list(chip_names.violations(ROOT / "csrc", [tmp_path / name]))) == count
