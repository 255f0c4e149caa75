"""Statistics as bar charts."""

from workbench.analysis.history import arrow, counted
from workbench.analysis.stats import NodeStats, Stats
from workbench.display.formatting import count, duration, money
from workbench.display.lines import Line, Segment, bar, heading, paragraph, percent, table
from workbench.records.autonomy import RECENT, Autonomy

_LONGEST_BAR = 24


def render_stats(report: Stats, width: int) -> list[Line]:
    """Draw a table of the nodes, and then each node's routes and confidence."""
    if not report.runs:
        return paragraph(f"{report.name} has not run yet.", width)
    calls = f", which called it {report.whole.runs:,} times" if report.whole.runs > report.runs else ""
    lines = paragraph(f"{report.name}: {counted(report.runs, report.scripted)}{calls}", width, "bold")
    if report.scripted:
        lines += paragraph("Scripted runs are counted, though their times and costs are a script's.", width, "dim")
    if report.left_out:
        lines += paragraph(f"Left out: {count(report.left_out, 'step')} copied or given by hand.", width, "dim")
    every = [report.whole, *report.nodes]
    lines += [[], *_figures(every, width)]
    for node in every:
        if node.autonomy:
            lines += _autonomy(node.name, node.autonomy, width)
        if node.routes:
            lines += _routes(node, width)
        if node.confidence:
            lines += _histogram(node, width)
    return lines


def _figures(nodes: list[NodeStats], width: int) -> list[Line]:
    cells = min(_LONGEST_BAR, max(0, width - 60) // 3)
    slowest = max(node.median_ms or 0 for node in nodes)
    dearest = max(node.cost_micros or 0 for node in nodes)
    rows: list[list[str | Segment]] = [
        [
            (node.name, "bold" if node is nodes[0] else ""),
            f"{node.runs:,}",
            (f"{node.failures:,}", "red" if node.failures else "dim"),
            "" if node.median_ms is None else duration(node.median_ms),
            (bar(node.median_ms or 0, slowest, cells), "cyan"),
            "" if node.max_ms is None else duration(node.max_ms),
            "" if node.cost_micros == 0 else money(node.cost_micros),
            (bar(node.cost_micros or 0, dearest, cells), "yellow"),
        ]
        for node in nodes
    ]
    return table(["", "runs", "failed", "median", "", "slowest", "cost", ""], rows, width)


def _autonomy(name: str, standing: Autonomy, width: int) -> list[Line]:
    cells = min(_LONGEST_BAR, width // 4)
    threshold = "none yet: every message goes to a person" if standing.threshold is None else f"{standing.threshold:g}"
    unasked = f"{standing.automated:.0%} of {count(standing.messages, 'message')}"
    evidence = f"{count(standing.labels, 'label')}, of which {standing.disagreements:,} disagreed"
    rows: list[list[str | Segment]] = [
        ["threshold", (threshold, "bold"), ""],
        ["evidence", evidence, ""],
        ["unasked", unasked, (bar(standing.automated, 1, cells), "green")],
    ]
    if standing.messages > RECENT:
        recent = standing.recently_automated
        rows.append(["", f"{recent:.0%} of the last {RECENT}", (bar(recent, 1, cells), "green")])
    lines = heading(f"Autonomy of {name} (at most {100 * standing.max_error:g}% errors)", width) + table(
        [], rows, width
    )
    if (needed := standing.labels_needed) is not None:
        next_threshold = standing.next_threshold
        note = f"The first threshold takes at least {count(needed, 'more label')}."
        if next_threshold is not None:
            note = (
                f"A threshold of {next_threshold:g} takes at least {count(needed, 'more label')} at that confidence "
                "or above, and more if any disagrees."
            )
        lines += paragraph(note, width)
    if standing.held_back:
        note = f"An older open question holds back {count(standing.held_back, 'answer')}. Answer the oldest first."
        lines += paragraph(note, width, "yellow")
    if standing.resets:
        lines += paragraph(f"It has started afresh {count(standing.resets, 'time')}, as errors rose.", width, "yellow")
    return lines


def _routes(node: NodeStats, width: int) -> list[Line]:
    total = sum(route.count for route in node.routes)
    cells = min(_LONGEST_BAR, width // 3)
    rows: list[list[str | Segment]] = [
        [
            arrow(route.to),
            f"{route.count:,}",
            percent(route.count, total),
            (bar(route.count, total, cells), "green" if route.to else "red"),
        ]
        for route in node.routes
    ]
    return heading(f"Routes from {node.name}", width) + table([], rows, width)


def _histogram(node: NodeStats, width: int) -> list[Line]:
    counts = [band.count for band in node.confidence]
    cells = min(_LONGEST_BAR, width // 6)
    rows: list[list[str | Segment]] = [
        [
            f"{band.low:.1f}-{band.high:.1f}",
            f"{band.count:,}",
            (bar(band.count, max(counts), cells), "cyan"),
            (percent(sum(counts[place:]), sum(counts)), "dim"),
            f"{band.agreed:,} of {band.asked:,}" if band.asked else "",
            percent(band.agreed, band.asked) if band.asked else "",
            (bar(band.agreed, band.asked, cells), "green"),
        ]
        for place, band in enumerate(node.confidence)
    ]
    threshold = "" if node.min_confidence is None else f" (min_confidence was {node.min_confidence:g})"
    note = "A band in which nobody was asked says nothing of how often the label is right."
    return [
        *heading(f"Confidence of {node.name}{threshold}", width),
        *table(["band", "runs", "", "from here up", "people agreed", "", ""], rows, width),
        *paragraph(note, width, "dim"),
    ]
