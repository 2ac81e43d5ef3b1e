import type { JSX } from "preact";
import { useAction, useView } from "../api";
import { age, percent } from "../format";
import { Badge, Empty, Heading, Loaded, Swatch, Table, usePage } from "../parts/basics";
import { Field, FormButton, type Values } from "../parts/forms";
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

/** A merge patch, in which null removes what was emptied. */
export function specOf(values: Values, before?: ProjectSummary): object {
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
    models: Object.fromEntries([
      ...Object.keys(before?.models ?? {}).map((name) => [name, null]),
      ...models,
    ]),
    zones: zones.length > 0 ? zones : null,
  };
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
          <a href={`#/projects/${name}`}>{name}</a>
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

function List({ projects }: { projects: ProjectSummary[] }): JSX.Element {
  const [page, pager] = usePage(projects);
  return (
    <div class="panel">
      <Table
        columns={[
          "Project",
          "Parent",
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
            <th scope="row" class="wraps">
              <Swatch namespace={it.name} />
              <a href={`#/projects/${it.name}`}>{it.name}</a>
              <p class="faint">{it.description}</p>
            </th>
            <td>{it.parent || "–"}</td>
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
        lead="A project ensures a namespace its share, and lends what it leaves idle."
      >
        <FormButton
          label="New project"
          look="primary"
          title="New project"
          verb="Create"
          onSubmit={async (values) =>
            act("createProject", { project: values.name, spec: specOf(values) })
          }
        >
          <Field name="name" label="Name, also of its namespace" required />
          <SpecFields />
        </FormButton>
      </Heading>
      <Loaded from={useView<Projects>("projects")}>
        {({ projects }) =>
          projects.length > 0 ? (
            <List projects={projects} />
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
