import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { number } from "../format";
import type { Sample } from "../views";

export interface Line {
  label: string;
  colour: string; // a CSS variable
  of: (sample: Sample) => number | null;
}

const HEIGHT = 170;
const SHORTEST_SPAN = 120; // seconds

/** `lines` must not change. */
export function Chart({
  history,
  lines,
  top,
}: {
  history: Sample[];
  lines: Line[];
  top: number;
}): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const ceiling = useRef(top);
  ceiling.current = top;

  useEffect(() => {
    const element = frame.current;
    if (!element) return;
    // A canvas cannot read variables, and the theme may change.
    const colour = (name: string) => (): string => getComputedStyle(element).getPropertyValue(name);
    const axis = {
      stroke: colour("--faint"),
      grid: { stroke: colour("--line"), width: 1 },
      ticks: { show: false },
    };
    const clock = (time: number): string => new Date(time * 1000).toLocaleTimeString("en-GB");
    const chart = new uPlot(
      {
        width: element.clientWidth,
        height: HEIGHT,
        cursor: { drag: { x: false }, y: false },
        legend: { live: true },
        scales: {
          x: { range: (_, first, last) => [Math.min(first, last - SHORTEST_SPAN), last] },
          y: { range: (_, __, most) => [0, Math.max(1, most, ceiling.current)] },
        },
        axes: [
          {
            ...axis,
            space: 90,
            size: 28,
            grid: { show: false },
            values: (_, times) => times.map(clock),
          },
          { ...axis, size: 44 },
        ],
        series: [
          { value: (_, time) => (time === null ? "" : clock(time)) },
          ...lines.map((line, index) => ({
            label: line.label,
            stroke: colour(line.colour),
            width: 2,
            points: { show: false },
            value: (self: uPlot, value: number | null) =>
              number(value ?? self.data[index + 1]?.at(-1) ?? null),
          })),
        ],
      },
      [[], ...lines.map(() => [])],
      element,
    );
    plot.current = chart;
    const observer = new ResizeObserver(() =>
      chart.setSize({ width: element.clientWidth, height: HEIGHT }),
    );
    observer.observe(element);
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, [lines]);

  useEffect(() => {
    plot.current?.setData([
      history.map((it) => it.time),
      ...lines.map((line) => history.map(line.of)),
    ]);
  }, [history, lines]);
  return <div class="chart" ref={frame} />;
}
