"""The results of a run as Markdown tables and a chart."""

import math
from collections.abc import Sequence
from html import escape

from harness import Ceiling, Goal, Growth, duration, figure

LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT = 400, 380, 24
LARGEST_RATIO = 100


def verdict(holds: bool) -> str:
    return "yes" if holds else "**no**"


def overview(goals: Sequence[Goal], ceilings: Sequence[Ceiling], growths: Sequence[Growth]) -> str:
    lines = ["| Work | Times as fast | Worst workload | Goal | Met |", "|---|--:|--:|--:|---|"]
    for goal in goals:
        worst = min(row.ratio for row in goal.rows)
        target = f"{goal.target:g}" + (f", worst {goal.worst:g}" if goal.worst > 1 else "")
        lines.append(f"| {goal.title} | {figure(goal.ratio)} | {figure(worst)} | {target} | {verdict(goal.holds)} |")
    if ceilings:
        lines += ["", "| Figure | Measured | Bound | Met |", "|---|--:|--:|---|"]
    for each in ceilings:
        lines.append(
            f"| {each.title} | {figure(each.value)} {each.unit} | {each.bound:g} {each.unit} | {verdict(each.holds)} |"
        )
    if growths:
        lines += ["", "| Input | Time | At ten times the size | Memory | At ten times the size | In proportion |"]
        lines.append("|---|--:|--:|--:|--:|---|")
    for growth in growths:
        both = (growth.usual, growth.tenfold)
        costs = [duration(cost.seconds) for cost in both] + [f"{figure(cost.megabytes)} MB" for cost in both]
        lines.append(f"| {growth.title} | {' | '.join(costs)} | {verdict(growth.holds)} |")
    return "\n".join(lines) + "\n"


def workloads(goals: Sequence[Goal]) -> str:
    lines = ["| Workload | ivk | Fastest peer | Its time | Times as fast |", "|---|--:|---|--:|--:|"]
    for goal in goals:
        lines.append(f"| **{goal.title}** | | | | |")
        for row in goal.rows:
            peer = f"{row.fastest} | {duration(row.peers[row.fastest])}"
            name = row.name.replace("|", r"\|")
            lines.append(f"| {name} | {duration(row.ours)} | {peer} | {figure(row.ratio)} |")
    return "\n".join(lines) + "\n"


def chart(goals: Sequence[Goal]) -> str:
    """One bar for each goal, on a logarithmic scale, with a tick at its target."""

    def x(ratio: float) -> float:
        return LABEL_WIDTH + BAR_WIDTH * math.log(min(max(ratio, 1), LARGEST_RATIO), LARGEST_RATIO)

    bottom = ROW_HEIGHT * len(goals) + 16
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LABEL_WIDTH + BAR_WIDTH + 70}" height="{bottom + 44}"'
        ' font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{x(10):.0f}" y="{bottom + 36}" text-anchor="middle">'
        "times as fast as the fastest peer (tick: the goal)</text>",
    ]
    for ratio in (1, 2, 5, 10, 20, 50, 100):
        parts.append(f'<path d="M{x(ratio):.0f} 8V{bottom}" stroke="#ddd"/>')
        parts.append(f'<text x="{x(ratio):.0f}" y="{bottom + 16}" text-anchor="middle">{ratio}</text>')
    for index, goal in enumerate(goals):
        top, end = 12 + index * ROW_HEIGHT, x(goal.ratio)
        colour = "#2a7ab0" if goal.holds else "#d9822b"
        parts += [
            f'<text x="{LABEL_WIDTH - 8}" y="{top + 13}" text-anchor="end">{escape(goal.title)}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{top}" width="{end - LABEL_WIDTH:.0f}" height="17" fill="{colour}"/>',
            f'<path d="M{x(goal.target):.0f} {top - 2}v21" stroke="#000" stroke-width="2"/>',
            f'<text x="{max(end, x(goal.target)) + 6:.0f}" y="{top + 13}">{goal.ratio:.1f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
