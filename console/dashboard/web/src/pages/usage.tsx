import type { JSX } from "preact";
import { hrefOf, setParams, useParam } from "../address";
import { download, useView } from "../api";
import { duration, number, percent } from "../format";
import { Empty, Heading, Loaded, Panel, Swatch, Table, usePage } from "../parts/basics";
import type { Usage, UsageFigures } from "../views";

const DAY_MS = 86_400_000;
const KEPT_MONTHS = 13;

const dayOf = (time: number): string => new Date(time).toISOString().slice(0, 10);

function spans(): [string, string][] {
  const now = new Date();
  const months = Array.from({ length: KEPT_MONTHS }, (_, back) =>
    dayOf(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back)).slice(0, 7),
  );
  return [
    ...[7, 30, 90, 365].map((days): [string, string] => [`${days}d`, `Last ${days} days`]),
    ...months.map((it): [string, string] => [it, it]),
  ];
}

type Part = [label: string, key: keyof UsageFigures, colour: string];

/** One bar for each day, with the first part at its foot. */
function Bars({ title, view, parts }: { title: string; view: Usage; parts: Part[] }): JSX.Element {
  const known = new Map(view.days.map((it) => [it.day, it]));
  const most = Math.max(...view.days.map((it) => it.gpuHours));
  const days: string[] = [];
  for (let time = Date.parse(view.since); time <= Date.parse(view.until); time += DAY_MS)
    days.push(dayOf(time));
  const legend = parts.map(([label, key, colour]) => (
    <span key={key} class="faint">
      <span class="swatch" style={{ background: `var(${colour})` }} />
      {label} {number(view.days.reduce((sum, it) => sum + it[key], 0))}
    </span>
  ));
  return (
    <Panel title={title} tools={legend}>
      <span class="faint">{number(most)} GPU-hours a day</span>
      <div class="bars" aria-hidden="true">
        {days.map((day) => {
          const hours = (key: keyof UsageFigures): number => known.get(day)?.[key] ?? 0;
          return (
            <div
              key={day}
              title={`${day}: ${parts.map(([label, key]) => `${label} ${number(hours(key))}`).join(", ")}`}
            >
              {parts.map(([, key, colour]) => (
                <span
                  key={key}
                  class="bar-part"
                  style={{ height: percent(hours(key), most), background: `var(${colour})` }}
                />
              ))}
            </div>
          );
        })}
      </div>
      <div class="between faint">
        <span>{view.since}</span>
        <span>{view.until}</span>
      </div>
    </Panel>
  );
}

function Body({ view, since }: { view: Usage; since: string }): JSX.Element {
  const accounts = [
    ...view.projects.map((it) => ({ ...it, kind: "" })),
    ...view.namespaces.map((it) => ({ ...it, kind: "No project" })),
  ];
  const [page, pager] = usePage(accounts.sort((a, b) => b.gpuHours - a.gpuHours));
  if (accounts.length === 0)
    return (
      <Empty title="No GPU was booked in these days">
        The coordinator adds what it has counted every 15 seconds.
      </Empty>
    );
  const save = (
    <button
      type="button"
      onClick={() => download(`gpu-usage-${view.since}-${view.until}.csv`, view.csv)}
    >
      Download CSV
    </button>
  );
  return (
    <>
      <div class="halves">
        <Bars
          title="Ensured and borrowed"
          view={view}
          parts={[
            ["Ensured", "ensuredGpuHours", "--series-0"],
            ["Borrowed", "borrowedGpuHours", "--series-2"],
          ]}
        />
        <Bars
          title="Busy and idle"
          view={view}
          parts={[
            ["Busy", "busyGpuHours", "--series-1"],
            ["Idle", "idleGpuHours", "--faint"],
          ]}
        />
      </div>
      <Panel title="GPU-hours" tools={save}>
        <Table
          columns={[
            "Project or namespace",
            "GPU-hours",
            "Ensured",
            "Borrowed",
            "Idle",
            "Models",
            "Starts",
            "Mean wait",
            "Pre-empted",
          ]}
        >
          {page.map((it) => (
            <tr key={it.name + it.kind}>
              <th scope="row">
                <Swatch namespace={it.name} />
                <a href={hrefOf(["usage"], { project: it.name, since })}>{it.name}</a>{" "}
                <span class="faint">{it.kind}</span>
              </th>
              <td>{number(it.gpuHours)}</td>
              <td>{number(it.ensuredGpuHours)}</td>
              <td>{number(it.borrowedGpuHours)}</td>
              <td>{number(it.idleGpuHours)}</td>
              <td class="wraps">
                {Object.entries(it.models)
                  .map(([model, hours]) => `${model}: ${number(hours)}`)
                  .join(", ")}
              </td>
              <td>{number(it.admissions)}</td>
              <td>{it.admissions > 0 ? duration(it.waitSeconds / it.admissions) : "–"}</td>
              <td>{number(it.preemptions)}</td>
            </tr>
          ))}
        </Table>
        {pager}
      </Panel>
    </>
  );
}

/** Give it a key, so that one query's figures never stand under another's heading. */
function Figures({ since, project }: { since: string; project: string }): JSX.Element {
  return (
    <Loaded from={useView<Usage>("usage", { since, project }, 30000)}>
      {(view) => <Body view={view} since={since} />}
    </Loaded>
  );
}

export function UsagePage(): JSX.Element {
  const since = useParam("since") || "30d";
  const project = useParam("project");
  return (
    <>
      <Heading
        title={project ? `Usage of ${project}` : "Usage"}
        lead="A GPU-hour is one whole card, booked for an hour. Days are in UTC."
      >
        {project && <a href={hrefOf(["usage"], { since })}>Show all</a>}
        <select
          aria-label="Days"
          value={since}
          onChange={(event) => setParams({ since: event.currentTarget.value, offset: 0 })}
        >
          {spans().map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </Heading>
      <Figures key={`${since} ${project}`} since={since} project={project} />
    </>
  );
}
