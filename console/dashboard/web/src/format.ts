import type { Slice } from "./views";

export function number(value: number | null): string {
  return value === null ? "–" : value.toLocaleString("en", { maximumFractionDigits: 2 });
}

export function size(mib: number | null): string {
  if (mib === null) return "–";
  const power = mib >= 1024 ** 2 ? 2 : mib >= 1024 ? 1 : 0;
  const amount = (mib / 1024 ** power).toLocaleString("en", { maximumFractionDigits: 1 });
  return mib === 0 ? "0" : `${amount} ${["MiB", "GiB", "TiB"][power]}`;
}

export function age(time: string): string {
  return duration(Math.max(0, (Date.now() - Date.parse(time)) / 1000));
}

export function duration(seconds: number): string {
  const units: [number, string][] = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
  ];
  const [unit, name] = units.find(([length]) => seconds >= 2 * length) ?? [1, "s"];
  return `${Math.floor(seconds / unit)} ${name}`;
}

/** When the slice last computed, and the most memory that it has used. */
export function activity({ busyCus, idleSeconds, peakMiB }: Slice): string {
  const peak = peakMiB === null ? "" : `; peak ${size(peakMiB)}`;
  if (busyCus) return `computing on ${busyCus} CUs${peak}`;
  if (idleSeconds === null) return `activity unknown${peak}`;
  return `has not computed for ${duration(idleSeconds)}${peak}`;
}

export function count(amount: number, noun: string): string {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

export function percent(part: number | null, whole: number | null): string {
  return `${whole ? Math.min(100, (100 * (part ?? 0)) / whole) : 0}%`;
}

const colours = new Map<string, string>();

/** Namespaces take the colours in the order in which they appear, so that few of them never clash. */
export function colourOf(namespace: string): string {
  const colour = colours.get(namespace) ?? `var(--series-${colours.size % 8})`;
  colours.set(namespace, colour);
  return colour;
}
