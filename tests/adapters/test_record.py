"""In strict mode our backend does what the vendor's adapter did when the record was made.

`make test-clients` compares the two themselves, with their values, and can renew the record.
"""

import re

from adapter_agreement import OURS, compare, outcomes, read_record

# The record is of PyTorch 2.14. A later one takes these, or raises another type, on the CPU too.
CHANGED_IN_PYTORCH = re.compile(r"arange complex|(linalg\.vecdot|std|std_mean) (bool|u?int)")


def test_outcomes_are_the_recorded_ones(tmp_path):
    ours = outcomes(tmp_path, 12, **OURS)
    ours = {name: each for name, each in ours.items() if not CHANGED_IN_PYTORCH.match(name)}
    agreement = compare(ours, read_record())
    assert agreement.unlisted == {}
    # Another release of PyTorch has some other samples, and the gaps are not in the record.
    assert agreement.compared > 0.7 * len(ours)
