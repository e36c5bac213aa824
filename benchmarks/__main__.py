"""Prints each case's speed as a multiple of its baseline's, which is CPU PyTorch unless named."""

import argparse
import dataclasses
import importlib
import json
import pkgutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks import suites
from benchmarks.formats import VERDICTS, duration, target
from benchmarks.harness import Case, Result, average, measure
from benchmarks.processes import measure_on, measure_under_vendor


def all_cases() -> Iterator[tuple[str, Case]]:
    for module in pkgutil.iter_modules(suites.__path__):
        for case in importlib.import_module(f"{suites.__name__}.{module.name}").cases():
            yield f"{module.name}/{case.name}", case


def run(name: str, case: Case, seconds: float) -> Result:
    if case.vendor:
        return measure_under_vendor(name, seconds)
    return measure_on(case.chip, name, seconds) if case.chip else measure(case, seconds)


def with_means(chosen: dict[str, Case], seconds: float) -> Iterator[tuple[str, Case, Result]]:
    """A mean follows its last case, if all of them were chosen."""
    sizes = Counter(case.mean for _, case in all_cases())
    parts = defaultdict(list)
    for name, case in chosen.items():
        torch.manual_seed(0)
        result = run(name, case, seconds)
        torch.npu.empty_cache()
        yield name, case, result
        parts[case.mean].append(result)
        if case.mean and len(parts[case.mean]) == sizes[case.mean]:
            whole = dataclasses.replace(case, target=case.mean.target)
            suite = name.partition("/")[0]
            yield f"{suite}/{case.mean.name}", whole, average(case.mean, parts[case.mean])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "filters", nargs="*", help="run the cases whose suite/name has one of these"
    )
    parser.add_argument("--seconds", type=float, default=1.0, help="time per case (default: 1)")
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    parser.add_argument("--list", action="store_true", help="only print the names")
    arguments = parser.parse_args()

    filters = arguments.filters or [""]
    cases = {name: case for name, case in all_cases() if any(part in name for part in filters)}
    if not cases:
        parser.error(f"no case matches {filters}; --list prints them")
    if arguments.list:
        print("\n".join(cases))
        return

    setting = {
        "torch": torch.__version__,
        "threads": torch.get_num_threads(),
        "cpu": torch.backends.cpu.get_cpu_capability(),
        "chip": torch.npu.get_device_name(),
    }
    torch.npu.init()
    print(", ".join(f"{key} {value}" for key, value in setting.items()))
    row = f"{{:<{max(map(len, cases))}}} {{:>11}} {{:>11}} {{:>6}} {{:>7}}  {{}}".format
    print(row("case", "hostnpu", "baseline", "ratio", "target", ""))
    records = []
    for name, case, result in with_means(cases, arguments.seconds):
        times = map(duration, (result.seconds, result.baseline_seconds))
        verdict = target(case.target, case.max_extra_seconds), VERDICTS[result.met]
        print(row(name, *times, f"{result.ratio:.2f}", *verdict), flush=True)
        bounds = {"target": case.target, "max_extra_seconds": case.max_extra_seconds}
        records.append({"name": name, **bounds, **dataclasses.asdict(result)})
    if arguments.json:
        arguments.json.write_text(json.dumps({**setting, "cases": records}, indent=2) + "\n")


if __name__ == "__main__":
    main()
