import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.long
def test_the_server_answers_with_a_real_model():
    demo = Path(__file__).parents[3] / "examples/serve_vllm.py"
    online = os.environ | {"HF_HUB_OFFLINE": "0"}
    assert "Paris" in subprocess.check_output([sys.executable, demo], env=online, text=True)
