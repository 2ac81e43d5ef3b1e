import type { JSX } from "preact";
import { hrefOf } from "../address";
import { useView } from "../api";
import { Empty, Heading, Loaded, Marked, Search, Table, usePage, useSearch } from "../parts/basics";
import type { Users } from "../views";

function List({ users }: Pick<Users, "users">): JSX.Element {
  const search = useSearch();
  const [page, pager] = usePage(
    users.filter(({ name, projects }) =>
      [name, ...projects.flatMap((it) => [it.name, it.role])].some((it) =>
        it.toLowerCase().includes(search),
      ),
    ),
  );
  if (page.length === 0)
    return search ? (
      <Empty title="Nobody matches">Change the search.</Empty>
    ) : (
      <Empty title="No members yet">Add them on a project's page.</Empty>
    );
  return (
    <div class="panel">
      <Table columns={["Name", "Kind", "Projects and roles"]}>
        {page.map(({ name, kind, projects }) => (
          <tr key={`${kind}/${name}`}>
            <th scope="row">
              <Marked text={name} />
            </th>
            <td>{kind}</td>
            <td class="wraps">
              <div>
                {projects.map((it) => (
                  <p key={`${it.name}/${it.role}`}>
                    <a href={hrefOf(["projects", it.name])}>{it.name}</a>{" "}
                    <span class="faint">{it.role}</span>
                  </p>
                ))}
              </div>
            </td>
          </tr>
        ))}
      </Table>
      {pager}
    </div>
  );
}

export function UsersPage(): JSX.Element {
  return (
    <>
      <Heading title="Users" lead="Who is in which project, and in what role.">
        <Search label="Name, project or role" />
      </Heading>
      <Loaded from={useView<Users>("users", {}, 10000)}>
        {({ users }) => <List users={users} />}
      </Loaded>
    </>
  );
}
