import type { JSX } from "preact";
import { hrefOf } from "../address";
import { useAction, useView } from "../api";
import { age, percent } from "../format";
import { Badge, Empty, Heading, Loaded, Swatch, Table, usePage } from "../parts/basics";
import { Field, FormButton, Tick, type Values } from "../parts/forms";
import type { ProjectSummary, Projects } from "../views";

const QUOTAS = [
  { name: "gpus", label: "GPUs", hint: "Such as 2 or 0.5" },
  { name: "cpu", label: "CPU cores", hint: "Such as 64" },
  { name: "memory", label: "Memory", hint: "Such as 800Gi" },
  { name: "ephemeral-storage", label: "Local storage", hint: "Such as 150G" },
];

const listOf = (text = ""): string[] =>
  text
    .split(",")
    .map((it) => it.trim())
    .filter(Boolean);

function numberOf(label: string, text = ""): number | null {
  if (text === "") return null;
  if (!Number.isFinite(Number(text))) throw new Error(`${label} must be a number.`);
  return Number(text);
}

interface Spec {
  [field: string]: Spec | string[] | string | number | null;
}

/** Null stands for what is empty. */
function specOf(values: Values): Spec {
  const models = listOf(values.models).map((it) => it.split("=").map((side) => side.trim()));
  if (models.some((sides) => sides.length !== 2))
    throw new Error("Write the models as MI300X=2, MI210=1.");
  const zones = listOf(values.zones);
  return {
    description: values.description || null,
    quota: Object.fromEntries(QUOTAS.map(({ name }) => [name, values[name] || null])),
    limit: Object.fromEntries(QUOTAS.map(({ name }) => [name, values[`limit-${name}`] || null])),
    parent: values.parent || null,
    weight: numberOf("The weight", values.weight),
    minRunSeconds: numberOf("The minimum run time", values.minRunSeconds),
    idleTimeoutSeconds: numberOf("The idle timeout", values.idleTimeoutSeconds),
    models: Object.fromEntries(models),
    zones: zones.length > 0 ? zones : null,
  };
}

function difference(now: Spec, before: Spec): Spec {
  const isSpec = (it: unknown): it is Spec => it instanceof Object && !Array.isArray(it);
  const patch: Spec = {};
  for (const key of Object.keys({ ...before, ...now })) {
    const [to, from] = [now[key] ?? null, before[key] ?? null];
    if (JSON.stringify(to) === JSON.stringify(from)) continue;
    patch[key] = isSpec(to) && isSpec(from) ? difference(to, from) : to;
  }
  return patch;
}

/** A merge patch of only what was edited, so that it undoes nobody else's change. */
export function patchOf(values: Values, initial: Values): object {
  return difference(specOf(values), specOf(initial));
}

export function SpecFields({ project }: { project?: ProjectSummary }): JSX.Element {
  const models = Object.entries(project?.models ?? {}).map(([name, share]) => `${name}=${share}`);
  return (
    <>
      <Field name="description" label="Description" initial={project?.description} />
      <fieldset>
        <legend>Ensured. It borrows more while that is idle.</legend>
        {QUOTAS.map((it) => (
          <Field key={it.name} {...it} initial={project?.quota[it.name]} />
        ))}
        <p class="faint">
          What you leave empty is not ensured. Once another project is ensured CPU, memory or
          storage, this one's pods without GPUs borrow that, and may be pre-empted.
        </p>
      </fieldset>
      <fieldset>
        <legend>Limit. It never uses more, even by borrowing.</legend>
        {QUOTAS.map(({ name, label }) => (
          <Field
            key={name}
            name={`limit-${name}`}
            label={label}
            hint="No limit"
            initial={project?.limit[name]}
          />
        ))}
      </fieldset>
      <Field
        name="parent"
        label="Parent, out of whose quota this one is taken"
        hint="None"
        initial={project?.parent}
      />
      <fieldset>
        <legend>When it borrows</legend>
        <Field
          name="weight"
          label="Weight in fair sharing"
          hint="1"
          initial={project?.weight === 1 ? "" : project?.weight}
        />
        <Field
          name="minRunSeconds"
          label="Minimum run time, seconds"
          hint="None"
          initial={project?.minRunSeconds || ""}
        />
        <Field
          name="idleTimeoutSeconds"
          label="Idle timeout, seconds"
          hint="None"
          initial={project?.idleTimeoutSeconds || ""}
        />
      </fieldset>
      <Field
        name="models"
        label="Of the GPUs, on these models"
        hint="Any, or such as MI300X=2"
        initial={models.join(", ")}
      />
      <Field
        name="zones"
        label="Zones"
        hint="All, or a list with commas"
        initial={project?.zones.join(", ")}
      />
    </>
  );
}

/** Starved takes the place of Ready, and stands beside any other state. */
export function ProjectBadges({ project }: { project: ProjectSummary }): JSX.Element {
  return (
    <>
      {!(project.starved && project.state === "Ready") && <Badge state={project.state} />}
      {project.starved && <Badge state="Starved" />}
    </>
  );
}

export function ProjectLinks({ names }: { names: string[] }): JSX.Element {
  return (
    <>
      {names.length === 0 && "none"}
      {names.map((name, position) => (
        <span key={name}>
          {position > 0 && ", "}
          <a href={hrefOf(["projects", name])}>{name}</a>
        </span>
      ))}
    </>
  );
}

function Share({ project }: { project: ProjectSummary }): JSX.Element {
  const [ensured, used, borrowed] = [project.ensured, project.used, project.borrowed].map((it) =>
    Number(it.gpus ?? 0),
  ) as [number, number, number];
  const total = Math.max(ensured, used);
  return (
    <div class="meter" aria-hidden="true">
      <span class="borrowed" style={{ width: percent(used, total) }} />
      <span class="used" style={{ width: percent(used - borrowed, total) }} />
    </div>
  );
}

function List({ view }: { view: Projects }): JSX.Element {
  const byName = new Map(view.projects.map((it) => [it.name, it]));
  const [page, pager] = usePage(
    view.tree.flatMap(({ name, depth }) => {
      const project = byName.get(name);
      return project ? [{ ...project, depth }] : [];
    }),
  );
  return (
    <div class="panel">
      <Table
        columns={[
          "Project",
          "GPUs ensured",
          "Limit",
          "Weight",
          "Used",
          "Borrowed",
          "Own and borrowed",
          "Running",
          "Waiting",
          "State",
          "Age",
        ]}
      >
        {page.map((it) => (
          <tr key={it.name}>
            <th scope="row" style={{ paddingLeft: `${20 * it.depth}px` }}>
              {it.depth > 0 && (
                <span class="faint" title={`A child of ${it.parent}`}>
                  └{" "}
                </span>
              )}
              <Swatch namespace={it.name} />
              <a href={hrefOf(["projects", it.name])}>{it.name}</a>
              <p class="faint">{it.description}</p>
            </th>
            <td>{it.ensured.gpus ?? "–"}</td>
            <td>{it.limit.gpus ?? "–"}</td>
            <td>{it.weight}</td>
            <td>{it.used.gpus ?? "–"}</td>
            <td>{it.borrowed.gpus ?? "–"}</td>
            <td>
              <Share project={it} />
            </td>
            <td>{it.running}</td>
            <td>{it.waiting}</td>
            <td>
              <ProjectBadges project={it} />
            </td>
            <td>{age(it.created)}</td>
          </tr>
        ))}
      </Table>
      {pager}
    </div>
  );
}

export function ProjectsPage(): JSX.Element {
  const act = useAction();
  return (
    <>
      <Heading
        title="Projects"
        lead="A project ensures a namespace its share, and lends what it leaves idle. A parent's figures include its children's."
      >
        <FormButton
          label="New project"
          look="primary"
          title="New project"
          verb="Create"
          onSubmit={async (values) =>
            act("createProject", {
              project: values.name,
              spec: specOf(values),
              podSecurity: values.podSecurity,
            })
          }
        >
          <Field name="name" label="Name, also of its namespace" required />
          <Tick name="podSecurity" value="baseline">
            Forbid privileged pods, which could open any card (Pod Security “baseline”)
          </Tick>
          <SpecFields />
        </FormButton>
      </Heading>
      <Loaded from={useView<Projects>("projects")}>
        {(view) =>
          view.projects.length > 0 ? (
            <List view={view} />
          ) : (
            <Empty title="No projects yet">
              Without one, GPUs go to whoever asks first. Choose “New project” to ensure a team its
              share.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}
