"""Times dry runs of real sizes, each as a user starts it, and measures their host memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tools.operator_docs import table

EXAMPLE = Path(__file__).parents[1] / "examples/will_it_fit.py"
MAX_SECONDS = 60
MAX_BYTES = 2 << 30
GIB = 1 << 30

# The ranks, and the example's arguments. The last two are the first at ten times its size.
JOBS = (
    (8, "llama-7b"),
    (8, "llama-70b --lora"),
    (64, "llama-70b"),
    (16, "qwen3-30b-a3b"),
    (80, "llama-7b"),
    (8, "llama-7b --batch 10"),
)


def measure(ranks: int, arguments: str, report: Path) -> list[str]:
    options = ["--dry", f"--ranks={ranks}", f"--json={report}", str(EXAMPLE), *arguments.split()]
    start = time.perf_counter()
    command = [sys.executable, "-m", "hostnpu", "run", *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, _, usage = os.wait4(child.pid, 0)
    seconds, resident = time.perf_counter() - start, usage.ru_maxrss << 10
    (run,) = json.loads(report.read_text())["runs"]
    (process,) = run["processes"]
    if run["status"]:
        raise RuntimeError(f"{arguments} on {ranks} ranks failed: {process['error']}")
    (fit,) = process["fits"]
    return [
        f"`{arguments}`",
        str(ranks),
        f"{sum(process['launches'].values()):,}",
        f"{fit['needed'] / GIB:.1f} GiB",
        f"{seconds:.0f} s",
        f"{resident / GIB:.2f} GiB",
        "met" if seconds < MAX_SECONDS and resident < MAX_BYTES else "missed",
    ]


def main() -> None:
    heads = ["Job", "Ranks", "Launches", "Device memory", "Time", "Host memory", "Target"]
    with tempfile.TemporaryDirectory() as folder:
        print(table(heads, [measure(*job, Path(folder, "report.json")) for job in JOBS]))


if __name__ == "__main__":
    main()
