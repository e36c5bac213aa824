"""Runs ggml's test-backend-ops, which ends its process at the first refusal."""

import csv
import functools
import re
import subprocess
from collections import defaultdict

from tools.llama_cpp import PROGRAMS, environment

_VERDICT = re.compile(r"  (\w+\(.*\)): (?:\x1b\[[\d;]+m)?(OK|FAIL|not supported)")
_CASES_PER_RUN = 300  # They must fit into one argument.


def _run(*arguments):
    command = [PROGRAMS / "test-backend-ops", *arguments, "-b", "CANN0"]
    return subprocess.run(
        command, env=environment(), capture_output=True, text=True, errors="replace"
    )


@functools.cache
def supported():
    """The cases by operator, each in the order in which they run."""
    cases = defaultdict(dict)
    for row in csv.DictReader(_run("support", "--output", "csv").stdout.splitlines()):
        if row["supported"] == "1":
            cases[row["op_name"]][f"{row['op_name']}({row['op_params']})"] = None
    return {operator: list(own) for operator, own in cases.items()}


def verdicts(cases):
    """By case: OK, FAIL, "not supported" if only a later step is, or how the process ended.

    The last is given to the first case without a verdict, so `cases` should be of one operator.
    """
    found = {}
    while waiting := [case for case in cases if case not in found][:_CASES_PER_RUN]:
        ended = _run("-o", ",".join(waiting))
        found |= dict(_VERDICT.findall(ended.stdout))
        if missing := [case for case in waiting if case not in found]:
            found[missing[0]] = f"status {ended.returncode}: {ended.stderr[-1000:]}"
    return found
