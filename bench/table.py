"""table.py BENCHMARK... <FIGURES: prints one table, and fails if a figure is absent or too poor.

A benchmark prints a line for each figure: its name in bounds.toml, its value and a note, with tabs.
"""
import math
import os
import sys
import tomllib
from pathlib import Path
from typing import Any

ROUNDS = int(os.environ.get("BENCH_ROUNDS", 5))  # that a figure is the median of


def report(name: str, value: float, note: str = "") -> None:
    print(name, value, note, sep="\t", flush=True)


def judge(value: float, row: dict[str, Any]) -> tuple[str, str]:
    """The bound as it is shown, and the verdict. A figure with no bound must only be measured."""
    if "most" not in row and "least" not in row:
        return "", "MISSED" if math.isnan(value) else ""
    sign, limit = (1, row["most"]) if "most" in row else (-1, row["least"])
    bound = f"{'<=' if sign > 0 else '>='} {limit:g}"
    if sign * value <= sign * limit:
        return bound, "ok"
    return bound, "known miss" if sign * value <= sign * row.get("known_miss", limit) else "MISSED"


def main() -> int:
    bounds = tomllib.loads(Path(__file__).with_name("bounds.toml").read_text())
    lines = (line.rstrip("\n").split("\t") for line in sys.stdin)
    figures = {line[0]: (float(line[1]), line[2]) for line in lines if len(line) == 3}
    misses = 0
    for benchmark in sys.argv[1:]:
        for key, row in bounds[benchmark].items():
            value, note = figures.get(f"{benchmark}.{key}", (float("nan"), "not measured"))
            shown = f"{value:.0f}" if value >= 1000 else f"{value:.4g}"
            bound, verdict = judge(value, row)
            print(f"{row['what']:<51}{shown:>7} {row['unit']:<13}{bound:<9}{verdict:<11}{note}"
                  .rstrip())
            misses += verdict == "MISSED"
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
