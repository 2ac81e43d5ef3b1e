import type { JSX } from "preact";
import { hrefOf } from "../address";
import { useView } from "../api";
import { number } from "../format";
import { Badge, Heading, Loaded, Meter, Panel, Table, usePage } from "../parts/basics";
import type { Clusters, ClusterTotals } from "../views";

const FIGURES: [string, keyof ClusterTotals][] = [
  ["GPUs", "gpus"],
  ["Out of service", "unusableGpus"],
  ["Booked", "bookedGpus"],
  ["Ensured", "ensuredGpus"],
  ["Used by projects", "usedGpus"],
  ["Running", "running"],
  ["Waiting", "waiting"],
];

function Figures({ totals }: { totals: ClusterTotals }): JSX.Element {
  return (
    <>
      {FIGURES.map(([title, key]) => (
        <td key={title}>{number(totals[key] ?? null)}</td>
      ))}
      <td>
        <Meter
          used={totals.busyGpus ?? null}
          booked={totals.bookedGpus ?? 0}
          total={totals.gpus ?? 0}
        />
      </td>
    </>
  );
}

function Body({ view }: { view: Clusters }): JSX.Element {
  const [projects, pager] = usePage(view.projects);
  return (
    <>
      <Panel title="Clusters">
        <Table columns={["Context", ...FIGURES.map(([title]) => title), "Busy and booked"]}>
          {view.contexts.map(({ name, error }) => {
            const totals = view.clusters.find((it) => it.context === name);
            return (
              <tr key={name}>
                <th scope="row">
                  <a href={hrefOf([""], { context: name })}>{name}</a>
                </th>
                {totals ? (
                  <Figures totals={totals} />
                ) : (
                  <td colSpan={FIGURES.length + 1} class="wraps">
                    <Badge state="No answer" /> <span class="faint">{error}</span>
                  </td>
                )}
              </tr>
            );
          })}
          <tr>
            <th scope="row">All that answer</th>
            <Figures totals={view.totals} />
          </tr>
        </Table>
      </Panel>
      {projects.length > 0 && (
        <Panel title="Projects, over all clusters">
          <Table
            columns={[
              "Project",
              "Clusters",
              "GPUs ensured",
              "Used",
              "Borrowed",
              "Running",
              "Waiting",
            ]}
          >
            {projects.map((it) => (
              <tr key={it.name}>
                <th scope="row">{it.name}</th>
                <td>{it.clusters}</td>
                <td>{number(it.ensuredGpus)}</td>
                <td>{number(it.usedGpus)}</td>
                <td>{number(it.borrowedGpus)}</td>
                <td>{number(it.running)}</td>
                <td>{number(it.waiting)}</td>
              </tr>
            ))}
          </Table>
          {pager}
        </Panel>
      )}
    </>
  );
}

export function ClustersPage(): JSX.Element {
  return (
    <>
      <Heading
        title="Clusters"
        lead="Each context of your kubeconfig. Two contexts of one cluster count twice."
      />
      <Loaded from={useView<Clusters>("clusters")}>{(view) => <Body view={view} />}</Loaded>
    </>
  );
}
