import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { hrefOf } from "../address";
import { ClusterContext, download, post, StartContext, useAction, useView } from "../api";
import { age } from "../format";
import { Badge, Heading, Loaded, Panel, Table } from "../parts/basics";
import { Field, FormButton } from "../parts/forms";
import { WorkloadTable } from "../parts/workloads";
import type { Preemption, Project, Secret } from "../views";
import { ProjectBadges, ProjectLinks, patchOf, SpecFields } from "./projects";

interface Props {
  project: Project;
}

function Nothing({ hidden, otherwise }: { hidden: boolean; otherwise: string }): JSX.Element {
  return <p class="faint">{hidden ? "Your rights do not show these." : otherwise}</p>;
}

function Quota({ project }: Props): JSX.Element {
  const act = useAction();
  const edit = (
    <FormButton
      label="Edit"
      title="Edit the quota"
      verb="Save"
      onSubmit={async (values, initial) =>
        act("changeProject", {
          project: project.name,
          spec: patchOf(values, initial),
          seen: project.spec,
        })
      }
    >
      <SpecFields project={project} />
    </FormButton>
  );
  return (
    <Panel title="Quota" tools={edit}>
      <Table columns={["Resource", "Ensured", "Limit", "Used", "Borrowed"]}>
        {Object.keys({ ...project.ensured, ...project.limit }).map((name) => (
          <tr key={name}>
            <th scope="row">{name}</th>
            <td>{project.ensured[name] ?? "–"}</td>
            <td>{project.limit[name] ?? "–"}</td>
            <td>{project.used[name]}</td>
            <td>{project.borrowed[name]}</td>
          </tr>
        ))}
        {Object.entries(project.modelUse).map(([model, { ensured, used }]) => (
          <tr key={model}>
            <th scope="row">gpus of {model || "other models"}</th>
            <td>{ensured}</td>
            <td>–</td>
            <td>{used}</td>
            <td>–</td>
          </tr>
        ))}
      </Table>
      <p class="faint">
        Zones: {project.zones.join(", ") || "all"}. Own nodes: {project.nodes.join(", ") || "none"}.
      </p>
      <p class="faint">
        Parent: <ProjectLinks names={project.parent ? [project.parent] : []} />. Children:{" "}
        <ProjectLinks names={project.children} />.
        {project.children.length > 0 && " The table includes them."}
      </p>
      <p class="faint">
        Weight: {project.weight}. Minimum run time:{" "}
        {project.minRunSeconds > 0 ? `${project.minRunSeconds} s` : "none"}. Idle timeout:{" "}
        {project.idleTimeoutSeconds > 0 ? `${project.idleTimeoutSeconds} s` : "none"}.
      </p>
    </Panel>
  );
}

function Members({ project: { name: project, members } }: Props): JSX.Element {
  const act = useAction();
  const add = (
    <FormButton
      label="Add"
      title="Add a member"
      verb="Add"
      onSubmit={(values) => act("setMember", { project, ...values })}
    >
      <Field name="name" label="Name, as the API server knows it" required />
      <Field name="kind" label="Kind" choices={["User", "Group"]} />
      <Field name="role" label="Role in the namespace" choices={["edit", "view", "admin"]} />
    </FormButton>
  );
  return (
    <Panel title="Members" tools={members && add}>
      {members?.length ? (
        <Table columns={["Name", "Kind", "Role", ""]}>
          {members.map(({ kind, name, role }) => (
            <tr key={`${kind}/${name}/${role}`}>
              <th scope="row" class="wraps">
                {name}
              </th>
              <td>{kind}</td>
              <td>{role}</td>
              <td class="actions">
                <FormButton
                  label="Remove"
                  look="link"
                  title={`Remove ${name}`}
                  verb="Remove"
                  danger
                  onSubmit={() => act("setMember", { project, kind, name })}
                >
                  <p>{name} loses this role. Running workloads stay.</p>
                </FormButton>
              </td>
            </tr>
          ))}
        </Table>
      ) : (
        <Nothing hidden={!members} otherwise="No members yet." />
      )}
    </Panel>
  );
}

function SecretActions({
  project,
  secret: { name, source, state },
}: {
  project: string;
  secret: Secret;
}): JSX.Element {
  const act = useAction();
  return (
    <td class="actions">
      {state === "Changed" && (
        <FormButton
          label="Refresh"
          look="link"
          title={`Refresh ${name}`}
          verb="Refresh"
          onSubmit={() => act("refreshSecrets", { project, name })}
        >
          <p>
            {source} has changed. This copies it again. Pods that have it in their environment get
            it when they next start.
          </p>
        </FormButton>
      )}
      <FormButton
        label="Remove"
        look="link"
        title={`Remove ${name}`}
        verb="Remove"
        danger
        onSubmit={() => act("removeSecret", { project, name })}
      >
        <p>Pods that need this secret will not start. The original stays.</p>
      </FormButton>
    </td>
  );
}

function Secrets({ project: { name: project, secrets } }: Props): JSX.Element {
  const act = useAction();
  const own = secrets?.filter((it) => it.kind !== "bucket") ?? [];
  const add = (
    <FormButton
      label="Assign"
      title="Assign a secret"
      verb="Assign"
      onSubmit={(values) => act("addSecret", { project, ...values })}
    >
      <Field name="source" label="An existing secret" hint="namespace/name" required />
      <Field name="name" label="Name of the copy" hint="The same" />
    </FormButton>
  );
  return (
    <Panel title="Secrets" tools={secrets && add}>
      {own.length > 0 ? (
        <Table columns={["Name", "Copied from", "Keys", "State", ""]}>
          {own.map((it) => (
            <tr key={it.name}>
              <th scope="row">{it.name}</th>
              <td class="wraps">{it.source}</td>
              <td class="wraps">{it.keys.join(", ")}</td>
              <td>
                <Badge state={it.state} />
              </td>
              <SecretActions project={project} secret={it} />
            </tr>
          ))}
        </Table>
      ) : (
        <Nothing hidden={!secrets} otherwise="No secret is assigned." />
      )}
    </Panel>
  );
}

function Storage({ project: { name: project, secrets } }: Props): JSX.Element {
  const act = useAction();
  const buckets = secrets?.filter((it) => it.kind === "bucket") ?? [];
  const add = (
    <FormButton
      label="Assign"
      title="Assign an S3 bucket"
      verb="Assign"
      onSubmit={(values) => act("addBucket", { project, ...values })}
    >
      <Field name="bucket" label="Bucket" required />
      <Field name="endpoint" label="Endpoint" hint="AWS, or such as https://s3.example.com" />
      <Field name="region" label="Region" />
      <Field
        name="credentials"
        label="A secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        hint="namespace/name"
      />
    </FormButton>
  );
  return (
    <Panel title="Storage" tools={secrets && add}>
      {buckets.length > 0 ? (
        <Table columns={["Bucket", "Endpoint", "Secret for envFrom", "State", ""]}>
          {buckets.map((it) => (
            <tr key={it.name}>
              <th scope="row">{it.bucket}</th>
              <td class="wraps">
                {it.endpoint || "AWS"} {it.region}
              </td>
              <td>{it.name}</td>
              <td>
                <Badge state={it.state} />
              </td>
              <SecretActions project={project} secret={it} />
            </tr>
          ))}
        </Table>
      ) : (
        <Nothing hidden={!secrets} otherwise="No bucket is assigned." />
      )}
    </Panel>
  );
}

function Kubeconfig({ project: { name: project } }: Props): JSX.Element {
  const context = useContext(ClusterContext);
  const known = useContext(StartContext)?.login;
  return (
    <FormButton
      label="Kubeconfig"
      title="Download a kubeconfig"
      verb="Download"
      onSubmit={async (values) => {
        const config = await post("view", { context, view: "kubeconfig", project, ...values });
        download(`${project}.kubeconfig`, `${JSON.stringify(config, null, 2)}\n`);
      }}
    >
      <p>
        It holds no credential. Members log in through kubelogin, the plugin{" "}
        <code>kubectl oidc-login</code>.
      </p>
      <Field
        name="issuer"
        label="OIDC issuer"
        initial={known?.issuer}
        hint="https://login.example.com"
        required
      />
      <Field name="clientId" label="OIDC client" initial={known?.clientId} required />
      <Field
        name="scopes"
        label="Extra scopes"
        initial={known?.scopes}
        hint="Such as email, groups"
      />
      <Field
        name="server"
        label="The API server, as members reach it"
        initial={known?.server}
        hint={known ? "https://" : "As you do"}
      />
    </FormButton>
  );
}

function Preemptions({ project }: Props): JSX.Element {
  const rows = (events: Preemption[], side: string): JSX.Element[] =>
    events.map((it) => (
      <tr key={side + it.name + it.time}>
        <th scope="row">
          {it.name} <span class="faint">{it.kind}</span>
        </th>
        <td>{side}</td>
        <td>{age(it.time)}</td>
        <td class="wraps">{it.message}</td>
      </tr>
    ));
  const all = [
    ...rows(project.preemptions, "Lost its room"),
    ...rows(project.causedPreemptions, "Took room"),
  ];
  return (
    <Panel title="Recent pre-emptions">
      {all.length > 0 ? (
        <Table columns={["Workload", "Side", "Ago", "What happened"]}>{all}</Table>
      ) : (
        <p class="faint">None among the events that the cluster keeps.</p>
      )}
    </Panel>
  );
}

function Body({ project }: Props): JSX.Element {
  const act = useAction();
  const remove = async (): Promise<void> => {
    await act("deleteProject", { project: project.name });
    location.hash = hrefOf(["projects"]);
  };
  return (
    <>
      <Heading title={project.name} lead={project.description}>
        <ProjectBadges project={project} />
        <a href={hrefOf(["usage"], { project: project.name })}>Its usage</a>
        <Kubeconfig project={project} />
        <FormButton
          label="Delete"
          title="Delete the project"
          verb="Delete"
          danger
          onSubmit={remove}
        >
          <p>
            Its quota ends, and its members lose their rights. The namespace, its pods and its
            secrets stay.
          </p>
        </FormButton>
      </Heading>
      {project.detail && <p class="notice">{project.detail}</p>}
      {project.starved && <p class="notice bad">{project.starvedMessage}</p>}
      <Panel title="Workloads">
        {project.workloads.length > 0 ? (
          <WorkloadTable workloads={project.workloads} />
        ) : (
          <p class="faint">Nothing runs or waits here.</p>
        )}
      </Panel>
      <div class="halves">
        <Quota project={project} />
        <Members project={project} />
        <Secrets project={project} />
        <Storage project={project} />
      </div>
      <Preemptions project={project} />
    </>
  );
}

export function ProjectPage({ name }: { name: string }): JSX.Element {
  return (
    <Loaded from={useView<Project>("project", { name })}>
      {(view) => <Body project={view} />}
    </Loaded>
  );
}
