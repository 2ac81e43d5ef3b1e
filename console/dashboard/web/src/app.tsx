import "uplot/dist/uPlot.min.css";
import "./theme.css";
import "./layout.css";
import { type JSX, render } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { ClusterContext, post, takeToken, useLastOutcome, useWarnings } from "./api";
import { NodesPage } from "./pages/nodes";
import { OverviewPage } from "./pages/overview";
import { ProjectPage } from "./pages/project";
import { ProjectsPage } from "./pages/projects";
import { WorkloadsPage } from "./pages/workloads";
import { ZonesPage } from "./pages/zones";
import { Alert, Empty } from "./parts/basics";

const PAGES = [
  { path: "", title: "Overview", Page: OverviewPage },
  { path: "nodes", title: "Nodes", Page: NodesPage },
  { path: "workloads", title: "Workloads", Page: WorkloadsPage },
  { path: "projects", title: "Projects", Page: ProjectsPage },
  { path: "zones", title: "Zones", Page: ZonesPage },
];

interface Start {
  contexts: string[];
  current: string;
  release: string;
}

function useRoute(): string[] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => {
      if (location.hash.startsWith("#token=")) location.reload();
      setHash(location.hash);
      document.querySelector("main")?.focus({ preventScroll: true });
      scrollTo(0, 0);
    };
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return hash.split("/").slice(1);
}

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

function App({ start }: { start: Start }): JSX.Element {
  const remembered = start.contexts.find((it) => it === sessionStorage.getItem("context"));
  const [context, setContext] = useState(remembered ?? start.current);
  const [path = "", name] = useRoute();
  const outcome = useLastOutcome();
  const page = PAGES.find((it) => it.path === path);
  useEffect(() => {
    document.title = `${name ?? page?.title ?? "Not found"} · ${context} · amvgpu`;
    sessionStorage.setItem("context", context);
  }, [name, page, context]);
  return (
    <ClusterContext.Provider value={context}>
      <header class="top">
        <span class="brand" title={`Release ${start.release}`}>
          <img src="/icon.svg" alt="" /> amvgpu
        </span>
        <nav aria-label="Sections">
          {PAGES.map((it) => (
            <a key={it.path} href={`#/${it.path}`} aria-current={it === page ? "page" : undefined}>
              {it.title}
            </a>
          ))}
        </nav>
        <div class="tools">
          <label>
            <span class="faint">Context </span>
            <select value={context} onChange={(event) => setContext(event.currentTarget.value)}>
              {start.contexts.map((it) => (
                <option key={it} value={it}>
                  {it}
                </option>
              ))}
            </select>
          </label>
          <ThemeButton />
        </div>
      </header>
      <main key={context} tabIndex={-1}>
        <Warnings />
        {path === "projects" && name ? (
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
post<Start>("contexts", {}).then(
  (start) => render(<App start={start} />, document.body),
  (error: Error) =>
    render(
      <main>
        <Alert>{error.message}</Alert>
      </main>,
      document.body,
    ),
);
