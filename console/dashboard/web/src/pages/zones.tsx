import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useAction, useView } from "../api";
import { age, count, number } from "../format";
import {
  Alert,
  Badge,
  Heading,
  Loaded,
  Meter,
  Panel,
  Search,
  Table,
  usePage,
  useSearch,
} from "../parts/basics";
import type { Zones } from "../views";

const titleOf = (zone: string): string => zone || "No zone";

function Assignment({ view }: { view: Zones }): JSX.Element {
  const act = useAction();
  const search = useSearch();
  const [draft, setDraft] = useState(new Map<string, { from: string; to: string }>());
  const [error, setError] = useState("");
  const nodes = view.zones.flatMap((zone) =>
    zone.nodes.map((node) => ({ ...node, zone: titleOf(zone.name) })),
  );
  const changes = nodes.filter((it) => (draft.get(it.name)?.to ?? it.project) !== it.project);
  const [page, pager] = usePage(
    nodes.filter((it) =>
      `${it.name} ${it.zone} ${it.project} ${it.state}`.toLowerCase().includes(search),
    ),
  );

  const reset = (): void => {
    setDraft(new Map());
    setError("");
  };
  const save = (): Promise<void> =>
    act("assignNodes", {
      nodes: Object.fromEntries(changes.map((it) => [it.name, draft.get(it.name)?.to])),
      seen: Object.fromEntries(changes.map((it) => [it.name, draft.get(it.name)?.from])),
    }).then(reset, (refusal: Error) => setError(refusal.message));
  const tools = (
    <>
      {changes.length > 0 && <span class="faint">{count(changes.length, "unsaved change")}</span>}
      <Search label="Node, zone or project" />
      <button type="button" disabled={changes.length === 0} onClick={reset}>
        Reset
      </button>
      <button type="button" class="primary" disabled={changes.length === 0} onClick={save}>
        Save
      </button>
    </>
  );
  return (
    <Panel title="Nodes" tools={tools}>
      {error && <Alert>{error}</Alert>}
      <Table columns={["Node", "Zone", "State", "GPUs", "Age", "Its GPUs serve"]}>
        {page.map((it) => (
          <tr key={it.name} class={changes.includes(it) ? "changed" : ""}>
            <th scope="row">{it.name}</th>
            <td>{it.zone}</td>
            <td>
              <Badge state={it.state} />
            </td>
            <td>{it.gpus}</td>
            <td>{age(it.created)}</td>
            <td>
              <select
                aria-label={`Project of ${it.name}`}
                value={draft.get(it.name)?.to ?? it.project}
                onChange={(event) =>
                  setDraft(
                    new Map(draft).set(it.name, {
                      from: it.project,
                      to: event.currentTarget.value,
                    }),
                  )
                }
              >
                <option value="">All projects</option>
                {view.projects.map((name) => (
                  <option key={name} value={name}>
                    {name}
                  </option>
                ))}
              </select>
            </td>
          </tr>
        ))}
      </Table>
      {page.length === 0 && <p class="faint">No node matches.</p>}
      {pager}
    </Panel>
  );
}

export function ZonesPage(): JSX.Element {
  const loading = useView<Zones>("zones");
  return (
    <>
      <Heading
        title="Zones"
        lead={`A node's zone is its label ${loading.view?.label ?? "for zones"}. A node that is assigned to a project takes no other's GPU pods.`}
      />
      <Loaded from={loading}>
        {(view) => (
          <>
            <div class="figures">
              {view.zones.map((zone) => (
                <section key={zone.name} class="panel figure" aria-label={titleOf(zone.name)}>
                  <h2>{titleOf(zone.name)}</h2>
                  <strong>
                    {number(zone.ready)} of {number(zone.total)}
                  </strong>
                  <Meter used={zone.ready} booked={0} total={zone.total} />
                  <p>
                    nodes ready · {number(zone.unready)} unready · {count(zone.gpus, "GPU")}
                  </p>
                </section>
              ))}
            </div>
            {view.zones.some((it) => it.nodes.length > 0) && <Assignment view={view} />}
          </>
        )}
      </Loaded>
    </>
  );
}
