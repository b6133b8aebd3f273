"""Writes the results of a whole conformance run into a page, from its heading "Results" on.

Usage: support_table.py REPORTS PAGE
"""

import re
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

DEVICES = ["xla:cpu", "iree:local-sync", "iree:vulkan"]
HEADING = "\n## Results\n"

Report = dict[str, set[str]]


def read_report(path: Path) -> Report:
    """The names of the programs under each label: ran, near and FAILED."""
    report: Report = defaultdict(set)
    for label, name in re.findall(r"^(ran|near|FAILED) +(\S+)\.mlir$", path.read_text(), re.MULTILINE):
        report[label].add(name)
    return report


def operation_of(name: str) -> str:
    return re.sub(r"_(bool|b?float\d*|u?int\d*|complex\d*|$).*", "", name)


def cell(report: Report, names: set[str]) -> str:
    ran = report["ran"] & names
    near = len(report["near"] & names)
    return f"{len(ran - report['FAILED']):,} of {len(ran):,}" + (f" ({near} near)" if near else "")


def wrapped(words: str) -> str:
    return textwrap.fill(words, 120, break_on_hyphens=False, break_long_words=False)


def results(reports: dict[str, Report]) -> str:
    everything = set().union(*(report["ran"] for report in reports.values()))
    failing = {operation_of(name) for report in reports.values() for name in report["FAILED"]}
    rows = {"**all**": everything}
    rows |= {f"`{op}`": {name for name in everything if operation_of(name) == op} for op in sorted(failing)}
    others = {name for name in everything if operation_of(name) not in failing}
    rows[f"the other {len(set(map(operation_of, others)))} operations"] = others

    lines = ["", "| Programs of | " + " | ".join(f"`{device}`" for device in reports) + " |"]
    lines.append("|---" * (len(reports) + 1) + "|")
    for title, names in rows.items():
        lines.append(f"| {title} | " + " | ".join(cell(report, names) for report in reports.values()) + " |")
    for device, report in reports.items():
        if report["near"]:
            lines += ["", f"### Near on `{device}`", "", wrapped(", ".join(sorted(report["near"])))]
    return "\n".join(lines) + "\n"


def main() -> None:
    folder, page = map(Path, sys.argv[1:])
    reports = {device: read_report(folder / f"{device}.txt") for device in DEVICES}
    page.write_text(page.read_text().partition(HEADING)[0] + HEADING + results(reports))


if __name__ == "__main__":
    main()
