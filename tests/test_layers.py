import pytest

from tools import layers


def check(tmp_path, file, include):
    source = tmp_path / file
    source.parent.mkdir(parents=True)
    source.write_text(f"#include <vector>\n#include {include}\n")
    return list(layers.violations(tmp_path, [source]))


@pytest.mark.parametrize(
    ("file", "include"),
    [
        ("base/a.h", '"kernels/view.h"'),
        ("kernels/loops/a.cpp", '"runtime/chip.h"'),
        ("runtime/a.cpp", '"ops/plan.h"'),
        ("runtime/a.cpp", '"../ops/plan.h"'),
        ("ops/a.cpp", "<Eigen/Core>"),
        ("ops/a.cpp", '"Eigen/Core"'),
        ("api/a.cpp", "<c10/core/Device.h>"),
        ("api/a.cpp", "<torch/library.h>"),
        ("api/include/acl/a.h", '"base/dtype.h"'),
        ("torch/a.cpp", '"base/dtype.h"'),
        ("torch/a.cpp", "<runtime/chip.h>"),
        ("torch/a.cpp", '"python/bindings.h"'),
        ("python/a.cpp", '"api/boundary.h"'),
    ],
)
def test_an_include_against_the_order_is_reported(tmp_path, file, include):
    [report] = check(tmp_path, file, include)
    assert f"{file}:2" in report
    assert include[1:-1] in report


@pytest.mark.parametrize(
    ("file", "include"),
    [
        ("kernels/a.cpp", "<Eigen/Core>"),
        ("ops/a.cpp", '"runtime/chip.h"'),
        ("torch/a.cpp", '"acl/acl.h"'),
        ("torch/a.cpp", "<torch/library.h>"),
        ("python/a.cpp", '"torch/client/status.h"'),
    ],
)
def test_an_include_in_order_passes(tmp_path, file, include):
    assert check(tmp_path, file, include) == []


def test_a_folder_outside_the_layers_is_reported(tmp_path):
    [report] = check(tmp_path, "utils/a.cpp", "<string>")
    assert "no layer" in report
