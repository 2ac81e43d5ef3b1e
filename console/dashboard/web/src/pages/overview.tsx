import type { ComponentChildren, JSX } from "preact";
import { hrefOf } from "../address";
import { useView } from "../api";
import { count, number, size } from "../format";
import { Badge, Empty, Heading, Loaded, Meter, Panel, Table } from "../parts/basics";
import { Chart, type Line } from "../parts/chart";
import { WorkloadTable } from "../parts/workloads";
import type { Overview } from "../views";
import { Trouble } from "./nodes";

const gib = (mib: number | null): number | null =>
  mib === null ? null : Math.round(mib / 102.4) / 10;

const GPUS: Line[] = [
  { label: "Booked", colour: "--series-0", of: (it) => it.bookedGpus },
  { label: "Busy", colour: "--series-1", of: (it) => it.busyGpus },
];
const MEMORY: Line[] = [
  { label: "Booked", colour: "--series-0", of: (it) => gib(it.bookedMiB) },
  { label: "Used", colour: "--series-1", of: (it) => gib(it.usedMiB) },
];
const WORKLOADS: Line[] = [
  { label: "Running", colour: "--series-1", of: (it) => it.running },
  { label: "Waiting", colour: "--series-2", of: (it) => it.waiting },
];

function Figure({
  title,
  value,
  children,
}: {
  title: string;
  value: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class="panel figure" aria-label={title}>
      <h2>{title}</h2>
      <strong>{value}</strong>
      {children}
    </section>
  );
}

function Figures({ totals }: Pick<Overview, "totals">): JSX.Element {
  const known = totals.gpus > 0;
  return (
    <div class="figures">
      <Figure title="GPUs" value={known ? number(totals.gpus) : "–"}>
        <p>
          {!known
            ? "None that you can see"
            : totals.unusableGpus > 0
              ? `${number(totals.unusableGpus)} out of service`
              : "All in service"}
        </p>
      </Figure>
      <Figure title="GPUs booked" value={known ? number(totals.bookedGpus) : "–"}>
        <Meter used={totals.busyGpus} booked={totals.bookedGpus} total={totals.gpus} />
        <p>
          {number(totals.busyGpus)} busy, {count(totals.idleSlices, "idle slice")}
        </p>
      </Figure>
      <Figure title="Memory booked" value={size(totals.bookedMiB)}>
        <Meter used={totals.usedMiB} booked={totals.bookedMiB} total={totals.memoryMiB} />
        <p>
          {size(totals.usedMiB)} used{known && `, of ${size(totals.memoryMiB)}`}
        </p>
      </Figure>
      <Figure title="Pods placed" value={number(totals.running)}>
        <p>
          {number(totals.waiting)} waiting. In a project, pods that start together count as one.
        </p>
      </Figure>
    </div>
  );
}

function Body({ view }: { view: Overview }): JSX.Element {
  const { totals, history } = view;
  if (view.models.length === 0 && view.notes.length === 0 && view.waitingWorkloads.length === 0) {
    return (
      <Empty title="No GPU is registered">
        Run <code>kubectl amvgpu doctor</code> to find out why.
      </Empty>
    );
  }
  return (
    <>
      <Figures totals={totals} />
      <div class="charts">
        <Panel title="GPUs over time">
          <Chart history={history} lines={GPUS} top={totals.gpus} />
        </Panel>
        <Panel title="Memory, GiB">
          <Chart history={history} lines={MEMORY} top={totals.memoryMiB / 1024} />
        </Panel>
        <Panel title="Pods">
          <Chart history={history} lines={WORKLOADS} top={5} />
        </Panel>
      </div>
      {view.troubledCards.length > 0 && (
        <Panel
          title="Cards that need a look"
          tools={<a href={hrefOf(["nodes"], { trouble: true })}>Show them</a>}
        >
          <Table columns={["Node", "Card", "State", "Why"]}>
            {view.troubledCards.map((card) => (
              <tr key={card.node + card.id}>
                <th scope="row">{card.node}</th>
                <td>{card.name}</td>
                <td>
                  <Badge state={card.state} />
                </td>
                <td class="wraps">
                  <Trouble card={card} />
                </td>
              </tr>
            ))}
          </Table>
        </Panel>
      )}
      <Panel title="Waiting" tools={<a href={hrefOf(["workloads"])}>All workloads</a>}>
        {view.waitingWorkloads.length > 0 ? (
          <WorkloadTable workloads={view.waitingWorkloads} />
        ) : (
          <p class="faint">Nothing waits for a GPU.</p>
        )}
      </Panel>
      {totals.gpus > 0 && (
        <Panel title="Models">
          <Table columns={["Model", "GPUs", "Booked", "Memory", "Memory booked", "Memory used"]}>
            {view.models.map((it) => (
              <tr key={it.type}>
                <th scope="row">{it.type}</th>
                <td>{number(it.gpus)}</td>
                <td>{number(it.bookedGpus)}</td>
                <td>{size(it.memoryMiB)}</td>
                <td>{size(it.bookedMiB)}</td>
                <td>{size(it.usedMiB)}</td>
              </tr>
            ))}
          </Table>
        </Panel>
      )}
    </>
  );
}

export function OverviewPage(): JSX.Element {
  return (
    <>
      <Heading title="Overview" lead="What is booked, what is used, and who waits." />
      <Loaded from={useView<Overview>("overview")}>{(view) => <Body view={view} />}</Loaded>
    </>
  );
}
