from pathlib import Path

import jobs
import pytest

PARAMETERS = 6_738_415_616


@pytest.mark.long
@jobs.each_mode
def test_zero_3_holds_one_eighth_of_a_7b_model(mode, tmp_path):
    script = Path(__file__).with_name("dry_job.py")
    (process,) = jobs.run(tmp_path, mode, "--dry", "--ranks=8", script)
    (fit,) = process["fits"]
    assert fit["fits"] and not jobs.messages([process], "race")
    # A copy in float32 and two moments, as the paper on ZeRO counts them.
    assert fit["uses"]["optimizer_state"] == pytest.approx(12 * PARAMETERS / 8, rel=0.02)
