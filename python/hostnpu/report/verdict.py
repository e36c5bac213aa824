"""What a report comes to, in one sentence."""

from typing import Literal, NamedTuple

from hostnpu.report import fit, merging, text
from hostnpu.report.model import Report, is_dry, new_ones


class Verdict(NamedTuple):
    level: Literal["bad", "doubtful", "good"]
    headline: str
    detail: str


_BY_KINDS = (
    (("race", "chip"), "bad", "This would go wrong on a card"),
    (("precision",), "doubtful", "A card may give other values"),
    (("fallback", "slow"), "doubtful", "No fault was found, but parts would be slow on a card"),
    (("untested",), "good", "No fault was found, but some dtypes are untested on a card"),
    (("assumed",), "good", "No fault was found"),
)


def of(report: Report) -> Verdict:
    found = _of_findings(report)
    if not is_dry(report):
        return found
    answers = [(run, answer) for run in report["runs"] if (answer := fit.tightest(run))]
    answers.sort(key=lambda pair: (pair[1]["fits"], not pair[0]["status"]))
    if not answers or (answers[0][1]["fits"] and answers[0][0]["status"]):
        return found._replace(headline=f"Dry run: {found.headline}")
    run, answer = answers[0]
    detail = f"{fit.CAVEAT} {found.headline}. {found.detail}"
    level = found.level if answer["fits"] else "bad"
    return Verdict(level, f"Dry run on {run['chip']}. {fit.verdict(answer, finished=True)}", detail)


def _of_findings(report: Report) -> Verdict:
    runs = report["runs"]
    records = [record for run in runs for record in run["processes"]]
    findings = [merged.finding for merged in merging.findings(runs)]
    detail = f"Findings: {text.tally(findings)}."
    if failed := [run for run in runs if run["status"]]:
        errors = (record["error"] for record in failed[0]["processes"] if record["error"])
        cause = next(errors, text.outcome(failed[0])).rstrip(".")
        chips = ", ".join(map(text.title, failed))
        return Verdict("bad", f"The program failed on {chips}", f"It ended with {cause}. {detail}")
    if not records:
        return Verdict("doubtful", "Nothing was checked", "The program used no device.")
    kinds = {finding["kind"] for finding in new_ones(findings)}
    verdicts = [
        Verdict(level, headline, detail)  # type: ignore[arg-type]
        for its_kinds, level, headline in _BY_KINDS
        if kinds.intersection(its_kinds)
    ]
    if verdicts and verdicts[0].level == "bad":
        return verdicts[0]
    unchecked = any("settings" in each and not each["settings"]["check"] for each in records)
    if unchecked or not all(record["complete"] for record in records):
        cause = "ran with HOSTNPU_CHECK=0" if unchecked else "ended abruptly"
        return Verdict("doubtful", "Not everything was checked", f"A process {cause}. {detail}")
    if verdicts:
        return verdicts[0]
    headline = "Nothing new was found" if findings else "Nothing was found"
    return Verdict("good", headline, f"{detail} A card has limits that are not public.")
