"""The Pareto plot."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from tuner.records.figures import CHECKPOINT, HEADROOM, LATENCY
from tuner.records.scale import origin, origins
from tuner.records.trial import Entry
from tuner.result.conclusion import Result


def pareto_plot(result: Result) -> Figure:
    trials = [e for e in result.trials if not e.is_baselines_miniature]
    source = origins([e for e in trials if not e.is_baseline] or trials)
    own = origin(result.search_baseline)
    baseline = "baseline" if own == source else f"baseline ({own} at full size)"
    compared = [e for e in trials if e.number not in result.not_compared]
    strays = [e for e in trials if e.number in result.not_compared]
    groups: tuple[tuple[str, list[Entry], dict[str, Any]], ...] = (
        ("at another machine speed", strays, {"facecolors": "none", "edgecolors": "#aaa"}),
        ("infeasible", [e for e in compared if not e.feasible], {"marker": "x", "color": "#c44"}),
        ("feasible", [e for e in compared if e.feasible], {"color": "#aaa"}),
        ("Pareto set", result.pareto, {"color": "#17b", "s": 55}),
        (baseline, [result.search_baseline], {"marker": "s", "facecolors": "none", "edgecolors": "black", "s": 170}),
        ("chosen", list(filter(result.recommends, result.trials)), {"marker": "*", "color": "#e80", "s": 230}),
    )
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    for axes, shown in ((left, CHECKPOINT), (right, HEADROOM)):
        for name, entries, style in filter(lambda group: group[1], groups):
            points = [
                (x, y / shown.per_unit) for e in entries if (x := LATENCY.of(e)) and (y := shown.of(e)) is not None
            ]
            axes.scatter([x for x, _ in points], [y for _, y in points], label=name, **style)
        for entry in result.pareto:
            point = LATENCY.of(entry), (shown.of(entry) or 0) / shown.per_unit
            axes.annotate(entry.number, point, (7, 6), textcoords="offset points")
        if any(entry.latency_p99_ms for entry in result.trials):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.xaxis.set_minor_formatter(LogFormatter(minor_thresholds=(1, 0.4)))
        axes.set(
            xlabel=f"{LATENCY.title}, {LATENCY.unit} ({source})", ylabel=f"{shown.title}, {shown.unit}\n({source})"
        )
        axes.margins(0.08)
        axes.grid(alpha=0.3)
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=len(groups))
    return figure
