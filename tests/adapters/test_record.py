"""In strict mode our backend does what the vendor's adapter did when the record was made.

`make test-clients` compares the two themselves, with their values, and can renew the record.
"""

import pytest
from adapter_agreement import OURS, compare, outcomes, read_record


@pytest.mark.parametrize("share", [12, pytest.param(1, marks=pytest.mark.long)])
def test_outcomes_are_the_recorded_ones(tmp_path, share):
    ours = outcomes(tmp_path, share, **OURS)
    agreement = compare(ours, read_record())
    assert agreement.unlisted == {}
    # Another release of PyTorch has some other samples, and the gaps are not in the record.
    assert agreement.compared > 0.7 * len(ours)
