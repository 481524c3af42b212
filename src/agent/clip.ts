import { estimateTokens } from "../core/conversation.js";
import { countOf } from "../core/text.js";

/** Below this, the note about the cut would be longer than what it saves. */
const LEAST_TOKENS = 60;

/** The start and end of `text`, within about `tokens`. */
export function clip(text: string, tokens: number): string {
  const share = Math.max(tokens, LEAST_TOKENS) / estimateTokens(text);
  if (share >= 1) return text;
  const half = Math.floor((text.length * share) / 2);
  const note = `[${countOf(text.length - 2 * half, "character")} left out to fit the context window]`;
  // Providers refuse half of a surrogate pair.
  const head = text.slice(0, half).replace(/[\ud800-\udbff]$/, "");
  const tail = text.slice(-half).replace(/^[\udc00-\udfff]/, "");
  return `${head}\n${note}\n${tail}`;
}
