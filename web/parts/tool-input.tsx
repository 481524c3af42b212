import { Fragment, type JSX } from "preact";
import { unmasked } from "./unmasked.js";

/** A tool call's arguments in full, with strings as they will be used rather than escaped. */
export function ToolInput({ input }: { input: unknown }): JSX.Element {
  const fields: [string, unknown][] =
    typeof input === "object" && input !== null ? Object.entries(input) : [["input", input]];
  return (
    <dl class="fields arguments">
      {fields.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{unmasked(typeof value === "string" ? value : (JSON.stringify(value, undefined, 2) ?? ""))}</dd>
        </Fragment>
      ))}
    </dl>
  );
}
