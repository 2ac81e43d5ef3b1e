// Talks to the program that serves this page.
import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";

const REFRESH_MS = 2000;
const VIEW_TIMEOUT_MS = 10000;
const ACTION_TIMEOUT_MS = 40000;
const CHANGED = "amvgpu-changed";

/** The name of the context that is shown: a kubeconfig's, or in the cluster a project's. */
export const ClusterContext = createContext("");

export interface Start {
  contexts: string[];
  current: string;
  release: string;
  inCluster: boolean;
  user?: string;
  login?: { issuer: string; clientId: string; scopes: string; server: string };
}

export const StartContext = createContext<Start | undefined>(undefined);

/** Moves the token out of the address, so that it is in no bookmark. Other tabs can use it too. */
export function takeToken(): boolean {
  const token = location.hash.match(/^#token=(\w+)/)?.[1];
  if (!token) return false;
  localStorage.setItem("token", token);
  history.replaceState(null, "", "#/");
  return true;
}

export class LoginNeeded extends Error {
  message = "Your login has expired. Reload the page to log in again.";
}

/** Goes to the login, and comes back to this address. It does not try again within ten seconds. */
export function logIn(): boolean {
  if (Date.now() - Number(sessionStorage.getItem("logInAt")) < 10000) return false;
  sessionStorage.setItem("logInAt", String(Date.now()));
  location.replace(`/oauth2/start?rd=${encodeURIComponent(`/${location.hash}`)}`);
  return true;
}

function describeSilence(route: string, error: Error): string {
  const cause =
    error.name === "TimeoutError"
      ? "The server has not answered in time."
      : localStorage.getItem("token")
        ? "The dashboard has stopped. Run `kubectl amvgpu dashboard` again."
        : "The server cannot be reached.";
  return route === "act" ? `${cause} The change may or may not have been made.` : cause;
}

export async function post<Answer>(route: string, request: object): Promise<Answer> {
  const token = localStorage.getItem("token");
  const [response, text] = await fetch(`/api/${route}`, {
    method: "POST",
    headers: { "X-Requested-With": "amvgpu", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify(request),
    signal: AbortSignal.timeout(route === "view" ? VIEW_TIMEOUT_MS : ACTION_TIMEOUT_MS),
  })
    .then(async (it) => [it, await it.text()] as const)
    .catch((error: Error) => {
      throw new Error(describeSilence(route, error));
    });
  // Anything else is from a proxy in between.
  const isOurs = response.headers.get("Content-Type") === "application/json";
  const answer = isOurs && text ? JSON.parse(text) : {};
  if (response.status === 401 && !token && !answer.needsToken) throw new LoginNeeded();
  if (!response.ok || !isOurs)
    throw new Error(answer.error ?? `The server has answered with status ${response.status}.`);
  return answer;
}

/** Has the browser save the text as a file. */
export function download(name: string, text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

export interface Loading<View> {
  view?: View;
  loadedAt?: Date;
  error?: string;
}

/** Keeps a view current while the page is visible. */
export function useView<View>(
  view: string,
  more: object = {},
  refreshMs = REFRESH_MS,
): Loading<View> {
  const request = JSON.stringify({ context: useContext(ClusterContext), view, ...more });
  const [state, setState] = useState<Loading<View>>({});
  useEffect(() => {
    let timer = 0;
    let latest = 0;
    const load = async (): Promise<void> => {
      clearTimeout(timer);
      const turn = ++latest;
      const next = await post<View>("view", JSON.parse(request)).then(
        (loaded) => ({ view: loaded, loadedAt: new Date(), error: undefined }),
        (error: Error) => ({ error: error.message }),
      );
      if (turn !== latest) return;
      setState((before) => ({ ...before, ...next }));
      if (!document.hidden) timer = setTimeout(load, next.error ? REFRESH_MS : refreshMs);
    };
    load();
    for (const event of [CHANGED, "visibilitychange"]) document.addEventListener(event, load);
    return () => {
      ++latest;
      clearTimeout(timer);
      for (const event of [CHANGED, "visibilitychange"]) document.removeEventListener(event, load);
    };
  }, [request, refreshMs]);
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
