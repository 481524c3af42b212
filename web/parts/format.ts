import { type Spend, tokensOf } from "../../src/core/spend.js";

const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

export const compact = (count: number): string => COMPACT.format(count);
export const clock = (at: number): string => CLOCK.format(at);

/** Shows the invisible characters that could make a command read as another. */
export const unmasked = (text: string): string => text.replace(/(?![\t\n]|\r\n)\p{Cc}|\p{Bidi_Control}/gu, "\uFFFD");

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  if (hours > 0) return `${hours}h ${minutes}m`;
  return minutes > 0 ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

export function dollars(amount: number): string {
  return amount > 0 && amount < 0.005 ? "<$0.01" : `$${amount.toFixed(2)}`;
}

/** An unknown price is never shown as zero. */
export function cost(spend: Spend): string {
  if (spend.unpricedCalls === 0) return dollars(spend.cost);
  return spend.cost > 0 ? `${dollars(spend.cost)}+` : "no price";
}

/** The cost, or the tokens where no call has a price. */
export function spent(spend: Spend): string {
  return spend.unpricedCalls > 0 && spend.cost === 0 && tokensOf(spend) > 0
    ? `${compact(tokensOf(spend))} tokens`
    : cost(spend);
}
