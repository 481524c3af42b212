import { useEffect, useState } from "preact/hooks";

/** What is open. It lives in the address, so that reloading and the browser's Back keep working. */
export interface Route {
  view?: string;
  task?: string;
  agent?: string;
}

function currentRoute(): Route {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = (): void => setRoute(currentRoute());
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

function go(change: Route): void {
  const entries = Object.entries({ ...currentRoute(), ...change }).filter(([, value]) => value !== undefined);
  location.hash = String(new URLSearchParams(entries));
}

export const openView = (view: string): void => go({ view });
export const openTask = (task: string): void => go({ task, agent: undefined });
export const openAgent = (agent: string): void => go({ agent, task: undefined });
export const closePanel = (): void => go({ agent: undefined, task: undefined });
