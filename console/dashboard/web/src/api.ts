// Talks to the program that serves this page.
import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";

const REFRESH_MS = 2000;
const CHANGED = "amvgpu-changed";

/** The name of the kubeconfig context that is shown. */
export const ClusterContext = createContext("");

/** Moves the token out of the address, so that it is in no bookmark or screenshot. */
export function takeToken(): void {
  const token = location.hash.match(/^#token=(\w+)/)?.[1];
  if (!token) return;
  sessionStorage.setItem("token", token);
  history.replaceState(null, "", "#/");
}

export async function post<Answer>(route: string, request: object): Promise<Answer> {
  const response = await fetch(`/api/${route}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}` },
    body: JSON.stringify(request),
  }).catch(() => {
    throw new Error("The dashboard has stopped. Run `kubectl amvgpu dashboard` again.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export interface Loading<View> {
  view?: View;
  error?: string;
}

/** Keeps a view current while the page is visible. */
export function useView<View>(view: string, more: object = {}): Loading<View> {
  const request = JSON.stringify({ context: useContext(ClusterContext), view, ...more });
  const [state, setState] = useState<Loading<View>>({});
  useEffect(() => {
    let timer = 0;
    let latest = 0;
    const load = async (): Promise<void> => {
      clearTimeout(timer);
      const turn = ++latest;
      const next = await post<View>("view", JSON.parse(request)).then(
        (loaded) => ({ view: loaded, error: undefined }),
        (error: Error) => ({ error: error.message }),
      );
      if (turn !== latest) return;
      setState((before) => ({ ...before, ...next }));
      if (!document.hidden) timer = setTimeout(load, REFRESH_MS);
    };
    load();
    for (const event of [CHANGED, "visibilitychange"]) document.addEventListener(event, load);
    return () => {
      ++latest;
      clearTimeout(timer);
      for (const event of [CHANGED, "visibilitychange"]) document.removeEventListener(event, load);
    };
  }, [request]);
  return state;
}

interface Outcome {
  done: string;
  warnings: string[];
}

/** Gives a function that performs an action, and throws if the cluster refuses it. */
export function useAction(): (action: string, more: object) => Promise<void> {
  const context = useContext(ClusterContext);
  return async (action, more) => {
    const outcome = await post<Outcome>("act", { context, action, ...more });
    document.dispatchEvent(new CustomEvent(CHANGED, { detail: outcome }));
  };
}

/** What the last action did, for a few seconds. */
export function useLastOutcome(): string {
  const [outcome, setOutcome] = useState("");
  useEffect(() => {
    let timer = 0;
    const show = (event: Event): void => {
      setOutcome((event as CustomEvent<Outcome>).detail.done);
      clearTimeout(timer);
      timer = setTimeout(() => setOutcome(""), 5000);
    };
    document.addEventListener(CHANGED, show);
    return () => document.removeEventListener(CHANGED, show);
  }, []);
  return outcome;
}

/** The warnings of all actions since they were last dismissed, and the function that does so. */
export function useWarnings(): [string[], () => void] {
  const [warnings, setWarnings] = useState<string[]>([]);
  useEffect(() => {
    const add = (event: Event): void => {
      const { detail } = event as CustomEvent<Outcome>;
      setWarnings((before) => [...new Set([...before, ...detail.warnings])]);
    };
    document.addEventListener(CHANGED, add);
    return () => document.removeEventListener(CHANGED, add);
  }, []);
  return [warnings, () => setWarnings([])];
}
