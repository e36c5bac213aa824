"""The page's style sheet."""

STYLE = """
:root { color-scheme: light dark; --blue: #2f7dd1; --orange: #e08a1e; --rule: #8884; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 62rem; margin: 0 auto; padding: 1rem; }
p, li, h1 { overflow-wrap: anywhere; }
h2 { margin: 1.8rem 0 .6rem; font-size: 1.3rem; border-bottom: 2px solid var(--rule); }
h4 { margin: 1.4rem 0 .4rem; } h4 small { font-weight: 400; margin-left: .6rem; }
ul { padding-left: 1.2rem; } code { font-size: 13px; }
summary { cursor: pointer; margin: .4rem 0; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .3rem 1rem; }
dt { font-weight: 600; } dd { margin: 0; }

.verdict { border-left: 6px solid var(--level); background: #8881; padding: .6rem 1rem; }
.verdict h1 { font-size: 1.5rem; margin: 0; } .verdict p { margin: .2rem 0 0; }
.verdict { margin-bottom: 1rem; }
.bad { --level: #d33; } .doubtful { --level: var(--orange); } .good { --level: #2a9d55; }

.scroll { overflow-x: auto; }
table { border-collapse: collapse; } tr { border-bottom: 1px solid var(--rule); }
th, td { text-align: left; padding: .25rem 1.2rem .25rem 0; white-space: nowrap; }
th:last-child, td:last-child { padding-right: 0; }
.operators :is(th, td):nth-child(n+3) { text-align: right; font-variant-numeric: tabular-nums; }
.waits td { vertical-align: baseline; }
.waits td:not(:first-child) { white-space: normal; overflow-wrap: anywhere; }
.waits :is(th, td):first-child { text-align: right; }
@media (max-width: 44rem) {
  th, td { font-size: 12px; padding-right: .4rem; white-space: normal; vertical-align: top; }
  .chips :is(th, td):last-child { display: none; }
  .operators td:first-child { overflow-wrap: anywhere; }
}

.findings { list-style: none; padding: 0; margin: 0; }
.findings li { border-left: 3px solid var(--kind, #888); margin: .7rem 0; padding-left: .7rem; }
.findings .race, .findings .chip { --kind: #d33; }
.findings :is(.precision, .fallback, .slow) { --kind: var(--orange); }
.findings b { color: var(--kind); margin-right: .4rem; }
.source { display: block; background: #8882; margin: .2rem 0; padding: .2rem .4rem; }
.via { display: block; opacity: .75; } .findings small { margin-left: .4rem; opacity: .75; }

figure { margin: .4rem 0 0; } figcaption, svg text { font-size: 12px; fill: currentColor; }
svg { display: block; width: 100%; } figure svg { background: #8881; }
line, rect { vector-effect: non-scaling-stroke; } line { stroke: var(--rule); }
rect { stroke: currentColor; } rect, path { fill: currentColor; }
.aclnn, .allocated { color: var(--blue); } .route { color: #3aa99f; }
.collective { color: #a05fd0; } .peak { color: #d33; }
line.step, line.peak { stroke: currentColor; } line.peak { stroke-width: 2; }
line.step { stroke-dasharray: 3 2; }
.reserved { color: #8888; }
"""
