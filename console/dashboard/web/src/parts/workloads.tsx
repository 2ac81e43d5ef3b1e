import type { JSX } from "preact";
import { setParams, useParam } from "../address";
import { useAction, useView } from "../api";
import { activity, age, size } from "../format";
import type { Explanation, Slice, Workload } from "../views";
import { Badge, Loaded, Marked, Swatch, Table, usePage } from "./basics";
import { Field, FormButton } from "./forms";

function Resize({ slice: { namespace, pod, memoryMiB } }: { slice: Slice }): JSX.Element {
  const act = useAction();
  return (
    <FormButton
      label="Resize"
      look="link"
      title={`Resize ${pod}`}
      verb="Resize"
      onSubmit={({ container, gpumem, gpucores }) =>
        act("resize", {
          namespace,
          name: pod,
          container,
          size: { gpumem: gpumem || undefined, gpucores: gpucores || undefined },
        })
      }
    >
      <p>The pod keeps running. What you leave empty stays as it is.</p>
      <Field name="gpumem" label="Memory, MiB" hint={String(memoryMiB)} />
      <Field name="gpucores" label="Compute, % of the card" />
      <Field name="container" label="Container" hint="Needed if several have a GPU" />
    </FormButton>
  );
}

interface SlicesProps {
  title: string;
  slices: Slice[];
  resizable?: boolean;
}

function Slices({ title, slices, resizable }: SlicesProps): JSX.Element | null {
  if (slices.length === 0) return null;
  return (
    <>
      <h3>{title}</h3>
      <ul>
        {slices.map((it) => (
          <li key={`${it.namespace}/${it.pod}/${it.card}`}>
            {it.namespace}/{it.pod} on {it.node}
            {it.card && (
              <span class="faint">
                , card {it.card}: {size(it.usedMiB)} used of {size(it.memoryMiB)},{" "}
                {it.cus || "shared"} CUs; {activity(it)}
                {it.burstMiB > 0 && `; may burst into ${size(it.burstMiB)} more`}
              </span>
            )}{" "}
            {resizable && ["Running", "Idle"].includes(it.state) && <Resize slice={it} />}
          </li>
        ))}
      </ul>
    </>
  );
}

function Answer({ workload: { kind, namespace, name } }: { workload: Workload }): JSX.Element {
  return (
    <Loaded from={useView<Explanation>("explain", { kind, namespace, name }, 10000)}>
      {(view) => (
        <div class="answer">
          <p>
            <strong>{view.answer}</strong>
          </p>
          {view.details.map((detail) => (
            <p key={detail} class="faint">
              {detail}
            </p>
          ))}
          <Slices title="Its cards" slices={view.slices} resizable />
          <Slices title="These pods use the room that it needs" slices={view.holders} />
          {view.fixes.length > 0 && (
            <h3>{view.fixes.length > 1 ? "Any one of these would do" : "What to do"}</h3>
          )}
          <ul>
            {view.fixes.map((fix) => (
              <li key={fix.what}>
                {fix.what} {fix.command && <code>{fix.command}</code>}
              </li>
            ))}
          </ul>
        </div>
      )}
    </Loaded>
  );
}

function Row({ workload }: { workload: Workload }): JSX.Element {
  const { kind, namespace, name } = workload;
  const key = `${kind}/${namespace}/${name}`;
  const open = useParam("explain") === key;
  const act = useAction();
  return (
    <>
      <tr>
        <th scope="row">
          <Marked text={name} /> <span class="faint">{kind}</span>
        </th>
        <td class="wraps">
          <Swatch namespace={namespace} />
          {namespace}
        </td>
        <td class="wraps">
          <Badge state={workload.state} />{" "}
          <span class="faint">
            <Marked text={workload.reason} />
          </span>
        </td>
        <td>
          {workload.running} of {workload.pods}
        </td>
        <td>{workload.memoryMiB ? `${size(workload.memoryMiB)}, ${workload.cus} CUs` : "–"}</td>
        <td>{age(workload.created)}</td>
        <td class="actions">
          <button
            type="button"
            class="link"
            aria-label={`Explain ${name}`}
            aria-expanded={open}
            onClick={() => setParams({ explain: open ? "" : key })}
          >
            {open ? "Hide" : "Explain"}
          </button>
          <FormButton
            label="Delete"
            look="link"
            title={`Delete ${name}`}
            verb="Delete"
            danger
            onSubmit={() => act("deleteWorkload", { kind, namespace, name })}
          >
            <p>
              This ends {kind} {namespace}/{name}
              {kind === "Pod" ? "" : " and its pods"}. It cannot be undone.
            </p>
          </FormButton>
        </td>
      </tr>
      {open && (
        <tr class="opened">
          <td colSpan={7}>
            <Answer workload={workload} />
          </td>
        </tr>
      )}
    </>
  );
}

export function WorkloadRows({ workloads }: { workloads: Workload[] }): JSX.Element {
  return (
    <Table columns={["Workload", "Namespace", "State", "Pods running", "Booked", "Age", ""]}>
      {workloads.map((it) => (
        <Row key={`${it.kind}/${it.namespace}/${it.name}`} workload={it} />
      ))}
    </Table>
  );
}

export function WorkloadTable({ workloads }: { workloads: Workload[] }): JSX.Element {
  const [page, pager] = usePage(workloads);
  return (
    <>
      <WorkloadRows workloads={page} />
      {pager}
    </>
  );
}
