// Everything that decides what is shown is in the address, so that it can be reloaded and shared.
import { useEffect, useState } from "preact/hooks";

const MOVED = "amvgpu-moved";

type Changes = Record<string, string | number | boolean>;

export interface Address {
  path: string[];
  params: URLSearchParams;
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function current(): Address {
  const [path = "", ...query] = location.hash.split("?");
  return {
    path: path.split("/").slice(1).map(decode),
    params: new URLSearchParams(query.join("?")),
  };
}

function format(path: string[], params: URLSearchParams, changes: Changes): string {
  for (const [name, value] of Object.entries(changes)) {
    if (value) params.set(name, String(value));
    else params.delete(name);
  }
  const query = params.toString();
  return `#/${path.map(encodeURIComponent).join("/")}${query && `?${query}`}`;
}

/** The address of another page, in the same context unless `params` names one. */
export function hrefOf(path: string[], params: Changes = {}): string {
  const context = current().params.get("context") ?? "";
  return format(path, new URLSearchParams(), { context, ...params });
}

/** Changes parameters of this page. An empty value removes one. Typing should `replace`. */
export function setParams(changes: Changes, how: "push" | "replace" = "push"): void {
  const { path, params } = current();
  history[how === "push" ? "pushState" : "replaceState"](null, "", format(path, params, changes));
  dispatchEvent(new Event(MOVED));
}

export function useAddress(): Address {
  const [, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    for (const event of ["hashchange", MOVED]) addEventListener(event, follow);
    return () => {
      for (const event of ["hashchange", MOVED]) removeEventListener(event, follow);
    };
  }, []);
  return current();
}

export function useParam(name: string): string {
  return useAddress().params.get(name) ?? "";
}

export function useOffset(): number {
  return Math.max(0, Math.floor(Number(useParam("offset"))) || 0);
}
