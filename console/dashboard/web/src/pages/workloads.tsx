import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useView } from "../api";
import { Empty, Heading, Loaded, Search } from "../parts/basics";
import { WorkloadTable } from "../parts/workloads";
import type { Workload, Workloads } from "../views";

export function WorkloadsPage(): JSX.Element {
  const [search, setSearch] = useState("");
  const matches = (it: Workload): boolean =>
    `${it.namespace}/${it.name} ${it.state}`.toLowerCase().includes(search.trim().toLowerCase());
  return (
    <>
      <Heading
        title="Workloads"
        lead="Pods that ask for GPUs or belong to a project, grouped by their owners."
      >
        <Search label="Name or state" onSearch={setSearch} />
      </Heading>
      <Loaded from={useView<Workloads>("workloads")}>
        {({ workloads }) =>
          workloads.some(matches) ? (
            <div class="panel">
              <WorkloadTable workloads={workloads.filter(matches)} />
            </div>
          ) : search ? (
            <Empty title="No workload matches">Change the search.</Empty>
          ) : (
            <Empty title="No workloads">
              A pod shows here once its limits have <code>amd.com/gpu</code>.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}
