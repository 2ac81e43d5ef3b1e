import type { JSX } from "preact";
import { useOffset } from "../address";
import { useView } from "../api";
import { Empty, Heading, Loaded, Pager, Search, useSearch } from "../parts/basics";
import { WorkloadRows } from "../parts/workloads";
import type { Workloads } from "../views";

const WORKLOADS_PER_PAGE = 50;

export function WorkloadsPage(): JSX.Element {
  const page = { search: useSearch(), offset: useOffset(), size: WORKLOADS_PER_PAGE };
  return (
    <>
      <Heading
        title="Workloads"
        lead="What asks for GPUs or belongs to a project, under its top owner."
      >
        <Search label="Name, pod, state or reason" />
      </Heading>
      <Loaded from={useView<Workloads>("workloads", page)}>
        {({ workloads, matches }) =>
          matches > 0 ? (
            <div class="panel">
              <WorkloadRows workloads={workloads} />
              <Pager offset={page.offset} size={page.size} total={matches} />
            </div>
          ) : page.search ? (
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
