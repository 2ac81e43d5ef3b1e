"""table.py BENCHMARK... <FIGURES: prints one table, and fails if a figure is absent or too poor.

A benchmark prints a line for each figure: its name in bounds.toml, its value and a note, with tabs.
"""
import sys
import tomllib
from pathlib import Path


def report(name: str, value: float, note: str = "") -> None:
    print(name, value, note, sep="\t", flush=True)


def main() -> int:
    bounds = tomllib.loads(Path(__file__).with_name("bounds.toml").read_text())
    lines = (line.rstrip("\n").split("\t") for line in sys.stdin)
    figures = {line[0]: (float(line[1]), line[2]) for line in lines if len(line) == 3}
    misses = 0
    for benchmark in sys.argv[1:]:
        for key, row in bounds[benchmark].items():
            value, note = figures.get(f"{benchmark}.{key}", (float("nan"), "not measured"))
            met = value <= row["most"] if "most" in row else value >= row["least"]
            bound = f"<= {row['most']:g}" if "most" in row else f">= {row['least']:g}"
            shown = f"{value:.0f}" if value >= 1000 else f"{value:.4g}"
            print(f"{row['what']:<51}{shown:>7} {row['unit']:<13}{bound:<9}"
                  f"{'ok' if met else 'MISSED':<7}{note}".rstrip())
            misses += not met
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
