import "uplot/dist/uPlot.min.css";
import "./theme.css";
import "./layout.css";
import { type JSX, render } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { hrefOf, useAddress } from "./address";
import {
  ClusterContext,
  LoginNeeded,
  logIn,
  post,
  type Start,
  StartContext,
  takeToken,
  useLastOutcome,
  useWarnings,
} from "./api";
import { ClustersPage } from "./pages/clusters";
import { NodesPage } from "./pages/nodes";
import { OverviewPage } from "./pages/overview";
import { ProjectPage } from "./pages/project";
import { ProjectsPage } from "./pages/projects";
import { UsagePage } from "./pages/usage";
import { UsersPage } from "./pages/users";
import { WorkloadsPage } from "./pages/workloads";
import { ZonesPage } from "./pages/zones";
import { Alert, Empty } from "./parts/basics";

const LOGGED_OUT = "#/logged-out";

const PAGES = [
  { path: "", title: "Overview", Page: OverviewPage },
  { path: "nodes", title: "Nodes", Page: NodesPage },
  { path: "workloads", title: "Workloads", Page: WorkloadsPage },
  { path: "projects", title: "Projects", Page: ProjectsPage },
  { path: "usage", title: "Usage", Page: UsagePage },
  { path: "users", title: "Users", Page: UsersPage },
  { path: "zones", title: "Zones", Page: ZonesPage },
  { path: "clusters", title: "Clusters", Page: ClustersPage },
];

function ThemeButton(): JSX.Element {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const [theme, setTheme] = useState(localStorage.getItem("theme") ?? preferred);
  const other = theme === "dark" ? "light" : "dark";
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
  }, [theme]);
  const change = (): void => {
    localStorage.setItem("theme", other);
    setTheme(other);
  };
  return (
    <button type="button" onClick={change}>
      {other === "dark" ? "Dark theme" : "Light theme"}
    </button>
  );
}

function Warnings(): JSX.Element | null {
  const [warnings, dismiss] = useWarnings();
  if (warnings.length === 0) return null;
  return (
    <section class="notice warnings" role="alert" aria-label="Warnings">
      <div>
        {warnings.map((it) => (
          <p key={it}>Warning: {it}</p>
        ))}
      </div>
      <button type="button" onClick={dismiss}>
        Dismiss
      </button>
    </section>
  );
}

function ContextChoice({ start, context }: { start: Start; context: string }): JSX.Element | null {
  const { path } = useAddress();
  if (start.inCluster && start.contexts.length < 2 && context === start.current) return null;
  const choose = (event: JSX.TargetedEvent<HTMLSelectElement>): void => {
    location.hash = hrefOf(path.slice(0, 1), { context: event.currentTarget.value });
  };
  return (
    <label>
      <span class="faint">{start.inCluster ? "Project " : "Context "}</span>
      <select value={context} onChange={choose}>
        {start.contexts.map((it) => (
          <option key={it} value={it}>
            {it}
          </option>
        ))}
      </select>
    </label>
  );
}

function App({ start }: { start: Start }): JSX.Element {
  const address = useAddress();
  const [path = "", name] = address.path;
  const context = address.params.get("context") ?? start.current;
  const outcome = useLastOutcome();
  const isFirst = useRef(true);
  const hasClusters = !start.inCluster && start.contexts.length > 1;
  const pages = PAGES.filter((it) => it.Page !== ClustersPage || hasClusters);
  const page = pages.find((it) => it.path === path);
  useEffect(() => {
    document.title = `${name ?? page?.title ?? "Not found"} · ${context} · amvgpu`;
    if (!isFirst.current) document.querySelector("main")?.focus({ preventScroll: true });
    isFirst.current = false;
    scrollTo(0, 0);
  }, [name, page, context]);
  return (
    <ClusterContext.Provider value={context}>
      <header class="top">
        <span class="brand" title={`Release ${start.release}`}>
          <img src="/icon.svg" alt="" /> amvgpu
        </span>
        <nav aria-label="Sections">
          {pages.map((it) => (
            <a
              key={it.path}
              href={hrefOf([it.path])}
              aria-current={it === page ? "page" : undefined}
            >
              {it.title}
            </a>
          ))}
        </nav>
        <div class="tools">
          <ContextChoice start={start} context={context} />
          {start.user && <span class="faint wraps">{start.user}</span>}
          {start.inCluster && (
            <a href={`/oauth2/sign_out?rd=${encodeURIComponent(`/${LOGGED_OUT}`)}`}>Log out</a>
          )}
          <ThemeButton />
        </div>
      </header>
      <main key={context} tabIndex={-1}>
        <Warnings />
        {start.contexts.length === 0 ? (
          <Empty title="You are in no project">Ask an administrator to add you to one.</Empty>
        ) : path === "projects" && name ? (
          <ProjectPage key={name} name={name} />
        ) : page ? (
          <page.Page />
        ) : (
          <Empty title="No such page">Choose a section above.</Empty>
        )}
      </main>
      <output class="toast">{outcome}</output>
    </ClusterContext.Provider>
  );
}

takeToken();
// Pasting a new address into an open tab changes only its fragment.
addEventListener("hashchange", () => takeToken() && location.reload());

function showOnly(content: JSX.Element): void {
  render(<main>{content}</main>, document.body);
}

function explainFailure(error: Error): void {
  if (!(error instanceof LoginNeeded)) {
    showOnly(<Alert>{error.message}</Alert>);
  } else if (location.hash === LOGGED_OUT) {
    showOnly(
      <Empty title="You are logged out">
        <a href="/oauth2/start?rd=/">Log in</a>
      </Empty>,
    );
  } else if (!logIn()) {
    showOnly(
      <Alert>
        The cluster does not accept your login. Its API server must trust the console's OIDC issuer
        and client.
      </Alert>,
    );
  }
}

post<Start>("contexts", {}).then((start) => {
  sessionStorage.removeItem("logInAt");
  render(
    <StartContext.Provider value={start}>
      <App start={start} />
    </StartContext.Provider>,
    document.body,
  );
}, explainFailure);
