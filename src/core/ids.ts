import * as z from "zod";

export const LEAD = "lead";
/** The sender of mail from a person or a host program. */
export const USER = "user";
/** The sender of mail from the runtime itself. */
export const RUNTIME = "crewboard";

/** A team's or agent's name. It becomes a folder and part of a ref, so the alphabet is narrow. */
export const Name = z
  .string()
  .regex(/^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$/, "use up to 64 letters, digits, - or _, starting with a letter or digit");

/** Unguessable, and short enough to type. */
export function newId(prefix: string): string {
  return `${prefix}-${crypto.randomUUID().replaceAll("-", "").slice(0, 12)}`;
}
