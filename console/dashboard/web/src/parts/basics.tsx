import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { setParams, useOffset, useParam } from "../address";
import type { Loading } from "../api";
import { colourOf, number, percent } from "../format";

interface Parent {
  children?: ComponentChildren;
}

const GOOD = ["Ready", "Running", "Finished", "Current"];
const BAD = [
  "Unhealthy",
  "Missing",
  "NodeDown",
  "NoPlugin",
  "NotReady",
  "Failed",
  "Refused",
  "Invalid",
  "Starved",
  "Stuck",
  "No answer",
];

export function Badge({ state }: { state: string }): JSX.Element {
  const tone = GOOD.includes(state) ? "good" : BAD.includes(state) ? "bad" : "warning";
  return <span class={`badge ${tone}`}>{state}</span>;
}

export function Swatch({ namespace }: { namespace: string }): JSX.Element {
  return <span class="swatch" style={{ background: colourOf(namespace) }} />;
}

export function Heading({
  title,
  lead,
  children,
}: Parent & { title: string; lead?: string }): JSX.Element {
  return (
    <header class="heading">
      <div>
        <h1>{title}</h1>
        {lead && <p class="faint">{lead}</p>}
      </div>
      <div class="tools">{children}</div>
    </header>
  );
}

export function Panel({
  title,
  tools,
  children,
}: Parent & { title: string; tools?: ComponentChildren }): JSX.Element {
  return (
    <section class="panel" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <div class="tools">{tools}</div>
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, children }: Parent & { title: string }): JSX.Element {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Alert({ children }: Parent): JSX.Element {
  return (
    <p class="notice bad" role="alert">
      {children}
    </p>
  );
}

/** Shows a view once it is there, under its notes and any error. */
export function Loaded<View extends object>({
  from,
  children,
}: {
  from: Loading<View>;
  children: (view: View) => ComponentChildren;
}): JSX.Element {
  const { view, loadedAt, error } = from;
  const notes = view && "notes" in view ? (view.notes as string[]) : [];
  return (
    <>
      {error && (
        <Alert>
          {error}
          {loadedAt &&
            ` What follows is out of date: it is from ${loadedAt.toLocaleTimeString("en-GB")}.`}
        </Alert>
      )}
      {notes.length > 0 && <p class="notice">{notes.join(" ")}</p>}
      {view ? children(view) : !error && <p class="empty faint">Reading the cluster…</p>}
    </>
  );
}

/** Solid for what is used, and pale for what is only booked. */
export function Meter({
  used,
  booked,
  total,
}: {
  used: number | null;
  booked: number;
  total: number;
}): JSX.Element {
  return (
    <div class="meter" aria-hidden="true">
      <span class="booked" style={{ width: percent(booked, total) }} />
      <span class="used" style={{ width: percent(used, total) }} />
    </div>
  );
}

export function Table({ columns, children }: Parent & { columns: string[] }): JSX.Element {
  const table = useRef<HTMLTableElement>(null);
  // On a narrow screen each row becomes a list, in which a cell shows its column's name.
  useLayoutEffect(() => {
    for (const cell of table.current?.querySelectorAll("td") ?? [])
      cell.dataset.column = cell.colSpan > 1 ? "" : columns[cell.cellIndex];
  });
  return (
    <div class="scrolls">
      <table ref={table} class="list">
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column} scope="col">
                {column || <span class="unseen">Actions</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Search({ label }: { label: string }): JSX.Element {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={useParam("search")}
      onInput={(event) => setParams({ search: event.currentTarget.value, offset: 0 }, "replace")}
    />
  );
}

/** What is searched for, in lower case. */
export function useSearch(): string {
  return useParam("search").trim().toLowerCase();
}

/** The text, with what is searched for marked. */
export function Marked({ text }: { text: string }): JSX.Element {
  const search = useSearch();
  const at = search ? text.toLowerCase().indexOf(search) : -1;
  if (at < 0) return <>{text}</>;
  return (
    <>
      {text.slice(0, at)}
      <mark>{text.slice(at, at + search.length)}</mark>
      {text.slice(at + search.length)}
    </>
  );
}

interface PagerProps {
  offset: number;
  size: number;
  total: number;
}

export function Pager({ offset, size, total }: PagerProps): JSX.Element | null {
  if (total <= size && offset === 0) return null;
  const onTurn = (to: number): void => setParams({ offset: to });
  return (
    <nav class="pager" aria-label="Pages">
      <span class="faint">
        {number(offset + 1)}–{number(Math.min(offset + size, total))} of {number(total)}
      </span>
      <button
        type="button"
        disabled={offset === 0}
        onClick={() => onTurn(Math.max(0, offset - size))}
      >
        Previous
      </button>
      <button type="button" disabled={offset + size >= total} onClick={() => onTurn(offset + size)}>
        Next
      </button>
    </nav>
  );
}

/** One page of the items, and the buttons that turn it. */
export function usePage<Item>(items: Item[], size = 50): [Item[], JSX.Element] {
  const wanted = useOffset();
  const offset = wanted < items.length ? wanted : 0;
  return [
    items.slice(offset, offset + size),
    <Pager key="pager" offset={offset} size={size} total={items.length} />,
  ];
}
