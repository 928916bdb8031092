"""A run's summary in words: rules.txt, and what the terminal shows."""

from mr_algos.report.terminal import Summary, counted, percent, shortened, work_done

NO_STRUCTURE = "No clusters: no large enough group of rows is denser than chance would make it."
_MOST_SHOWN, _LONGEST_SHOWN = 30, 300


def rules_text(summary: Summary, most: int | None = None) -> str:
    """Each cluster, or for a terminal the `most` largest, with its rule; then the noise."""
    if not summary["clusters"]:
        return NO_STRUCTURE
    lines, shown = [], list(summary["rules"].items())[:most]
    for name, found in shown:
        density = f"{found['density']:,.0f}" if 100 <= found["density"] < 1e9 else f"{found['density']:.3g}"
        lines += [
            f"{name}: {counted(found['rows'], 'row')} ({percent(found['share'], 1)}), density {density} x average",
            f"    {found['rule'] if most is None else shortened(found['rule'], _LONGEST_SHOWN)}",
            f"    coverage {percent(found['coverage'], 0)}, precision {percent(found['precision'], 0)}",
        ]
    if hidden := summary["clusters"] - len(shown):
        lines.append(f"... and {hidden:,} more, which -o DIR writes to rules.txt")
    if summary["noise"]:
        lines.append(f"noise: {counted(summary['noise'], 'row')} ({percent(summary['noise'] / summary['rows'], 1)})")
    return "\n".join(lines)


def cltree_summary(summary: Summary, most: int | None = _MOST_SHOWN) -> str:
    parts = [rules_text(summary, most)]
    if "train_error" in summary:
        parts.append(
            f"Against the labels: train error {percent(summary['train_error'])}, Rand index "
            f"{summary['rand_index']:.4f}, adjusted {summary['adjusted_rand_index']:.4f}"
        )
    name = "CLTree-R" if summary["criterion"] == "ratio" else "CLTree"
    return "\n\n".join([*parts, f"{name} found {counted(summary['clusters'], 'cluster')}: {work_done(summary)}"])
