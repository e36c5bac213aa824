"""The HTML report, of a made-up job whose every text looks like markup."""

import functools
import html.parser
import http.server
import json
import shutil
import subprocess
import threading

import pytest

from hostnpu.report import charts, model, page, text, verdict
from hostnpu.report.steps import MAX_TIMES, StepLog
from hostnpu.report.timeline import MAX_SPANS, Timeline

FIELDS = ("command", "file", "source", "message", "operator", "error", "library", "wait")
TAGS = {
    *("html", "head", "meta", "title", "style", "body", "section", "h1", "h2", "h3", "h4"),
    *("p", "ul", "li", "b", "a", "code", "div", "span", "small", "details", "summary"),
    *("dl", "dt", "dd"),
    *("table", "tbody", "tr", "th", "td"),
    *("figure", "figcaption", "svg", "line", "rect", "path", "text"),
}


def markup(field):
    return f'</title></code><img src="/{field}"><script src="/{field}"></script>&amp;\N{SNOWMAN}'


def record(rank):
    name = markup("operator")
    timeline = Timeline()
    for index in range(3000):
        timeline.add(index / 1000, (index + 0.5) / 1000, name, "aclnn")
    place = {"file": "/folder" * 30 + markup("file"), "source": markup("source"), "count": 2}
    place["library"] = {"file": markup("library"), "line": 1, "source": markup("library")}
    return model.Record(
        waits=[model.Wait(file=place["file"], line=1, source=markup("wait"), count=5)],
        steps=model.Steps(count=2, every=1, times=[1, 2]),
        rank=rank,
        pid=100 + rank,
        complete=True,
        error=markup("error"),
        seconds=4,
        findings=[
            model.Finding(kind=kind, message=markup("message"), line=line, **place)
            for line, kind in enumerate(model.KINDS * 3, 1)
        ],
        dropped_findings=0,
        launches={"aclnn": 3000, "host": 0},
        operators=[model.Operator(name=name, route="aclnn", launches=3000, seconds=1.5)],
        streams=[model.Stream(device=rank, stream=0, spans=timeline.spans)],
        memory=[
            model.Memory(device=rank, peak_allocated=1, peak_reserved=2, history=[(0.5, 1, 2)])
        ],
    )


@pytest.fixture(scope="module")
def report():
    common = {"strict": False, "capacity": 2**30, "card_capacity": 2**36}
    runs = [
        model.Run(chip="Ascend910B3", status=0, processes=[record(0), record(1)], **common),
        model.Run(chip="Ascend310P3", status=139, processes=[], **common),
    ]
    return model.Report(version=1, command=[markup("command")], runs=runs)


class Parsed(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_text_stays_text_and_links_stay_on_the_page(report):
    parsed = Parsed(page.render(report))
    assert {"rect", "path", "table", "details"} <= parsed.tags <= TAGS
    assert all(markup(field) in parsed.text for field in FIELDS)
    links = [value for name, value in parsed.attributes if name in ("href", "src")]
    assert links == [f"#{value}" for name, value in parsed.attributes if name == "id"]
    assert len(links) == len(report["runs"])


def test_control_characters_are_spelt_out_but_spaces_are_not(report):
    changed = {**report, "command": ["\x1b[2J\udcff\N{IDEOGRAPHIC SPACE}\t.py"]}
    for rendered in (text.summary(changed), page.render(changed)):
        assert "\\x1b[2J\\udcff\N{IDEOGRAPHIC SPACE}\t.py" in rendered


def test_the_page_opens_with_a_verdict_and_merges_the_ranks(report):
    shown = Parsed(page.render(report)).text
    order = [
        "failed on Ascend310P3",
        "What to change first",
        "race (4 times)",
        "10 in all",
        "rank 1",
    ]
    assert sorted(order, key=shown.index) == order
    assert shown.count("ranks 0, 1") == len(record(0)["findings"])


@pytest.mark.parametrize(
    ("kinds", "changes", "headline"),
    [
        (["slow", "chip"], {}, "would go wrong"),
        (["fallback", "precision"], {}, "other values"),
        (["slow"], {}, "would be slow"),
        ([], {}, "Nothing was found"),
        (["known"], {}, "Nothing new"),
        (["slow"], {"complete": False}, "Not everything"),
        ([], {"settings": {"check": False}}, "Not everything"),
    ],
)
def test_verdict(report, kinds, changes, headline):
    one = record(0)
    by_kind = {each["kind"]: each for each in one["findings"]}
    by_kind["known"] = {**by_kind["race"], "known": True}
    one |= {"findings": [by_kind[kind] for kind in kinds], **changes}
    run = {**report["runs"][0], "processes": [one]}
    assert headline in verdict.of({**report, "runs": [run]}).headline


def test_charts_start_at_the_first_launch_and_mark_steps_the_peak_and_collectives():
    span = model.Span(start=10, end=20, name="hccl::all_reduce", route="host", launches=1)
    history = [(1, 1, 4), (15, 3, 4), (16, 2, 4)]
    one = record(0) | {
        "streams": [model.Stream(device=0, stream=0, spans=[span])],
        "memory": [model.Memory(device=0, peak_allocated=3, peak_reserved=4, history=history)],
        "steps": model.Steps(count=1, every=1, times=[20]),
    }
    axis = charts.TimeAxis(one)
    assert (
        'x="0.0" y="2" width="990.1" height="16" class="collective"'
        in charts.timeline(one, axis)[0]
    )
    plot = charts.memory(one, axis)[0]
    assert 'x2="495.0" y2="110" class="peak"' in plot
    assert 'x2="990.1" y2="110" class="step"' in plot


def test_steps_are_bounded_and_keep_their_numbers():
    log = StepLog()
    for number in range(1, 5001):
        log.add(number)
    steps = log.steps()
    assert (steps["count"], len(steps["times"]) <= MAX_TIMES) == (5000, True)
    assert steps["times"] == list(range(steps["every"], 5001, steps["every"]))


def test_timeline_is_bounded_and_loses_no_launch():
    timeline = Timeline()
    for index in range(50_000):
        slow = index == 31_000
        timeline.add(index, index + (0.9 if slow else 0.1), "slow" if slow else "fast", "aclnn")
    assert MAX_SPANS / 8 < len(timeline.spans) <= MAX_SPANS
    assert sum(span["launches"] for span in timeline.spans) == 50_000
    assert [span["name"] for span in timeline.spans].count("slow") == 1


# Shows the report in a frame, and replaces itself with what it sees there.
OBSERVER = """<!doctype html><body><script>
function observe(frame) {
  const view = frame.contentWindow, page = view.document;
  const all = (selector) => [...page.querySelectorAll(selector)];
  for (const folded of all("details")) folded.open = true;
  const boxes = (selector) => all(selector).map((each) => each.getBoundingClientRect());
  document.body.textContent = JSON.stringify({
    tags: all("*").map((each) => each.localName),
    text: page.body.innerText,
    fetched: view.performance.getEntriesByType("resource").map((each) => each.name),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    smallest_label: Math.min(...boxes("svg text, figcaption").map((box) => box.height)),
    narrowest_chart: Math.min(...boxes("figure svg").map((box) => box.width)),
    bar_colour: view.getComputedStyle(all("rect")[0]).fill,
  });
}
</script><iframe src="report.html" width="WIDTH" height="800" onload="observe(this)"></iframe>
"""


@pytest.fixture
def server(tmp_path):
    """Serves the test's folder on loopback, and lists what was asked for."""
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever).start()
        yield f"http://127.0.0.1:{running.server_port}", requests
        running.shutdown()


@pytest.mark.long
@pytest.mark.parametrize("width", [360, 1200])
def test_in_a_browser(report, tmp_path, server, width):
    browser = shutil.which("chromium")
    assert browser, "this test needs Chromium"
    (tmp_path / "report.html").write_text(page.render(report), encoding="utf-8")
    (tmp_path / "observer.html").write_text(OBSERVER.replace("WIDTH", str(width)))
    address, requests = server
    command = [
        *(browser, "--headless", "--no-sandbox", f"--user-data-dir={tmp_path / 'profile'}"),
        *("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
        *("--disable-background-networking", "--dump-dom", f"{address}/observer.html"),
    ]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    seen = json.loads(Parsed(shown.stdout).text)

    assert set(seen["tags"]) <= TAGS
    assert all(markup(field) in seen["text"] for field in FIELDS)
    assert seen["fetched"] == []
    assert set(requests) - {"/favicon.ico"} == {"/observer.html", "/report.html"}
    assert seen["overflow"] == 0
    assert seen["smallest_label"] >= 12
    assert seen["narrowest_chart"] > 0.75 * width
    assert seen["bar_colour"] == "rgb(47, 125, 209)"
