import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

interface Capped<Item> {
  shown: Item[];
  /** The button that shows more, while there are more. */
  more: ComponentChildren;
}

/** Keeps the work of drawing a list the same however long it gets. */
export function useCapped<Item>(items: readonly Item[], keep: "first" | "last" = "first", atFirst = 100): Capped<Item> {
  const [cap, setCap] = useState(atFirst);
  const hidden = items.length - cap;
  const more: JSX.Element = (
    <button type="button" class="quiet more" onClick={() => setCap(cap * 3)}>
      {hidden.toLocaleString("en-US")} {keep === "first" ? "more" : "earlier"}
    </button>
  );
  return { shown: keep === "first" ? items.slice(0, cap) : items.slice(-cap), more: hidden > 0 && more };
}
