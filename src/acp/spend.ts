import type { Usage } from "@agentclientprotocol/sdk/unstable";
import type { ModelFault } from "../core/conversation.js";
import { NO_SPEND, type Spend } from "../core/spend.js";
import type { Budget, Demand } from "../model/budget.js";

/** What a prompt will use is not known, so it asks only that something is left. */
const PROMPT: Demand = { inputTokens: 0, inputCost: 0, outputTokens: 1, costPerOutputToken: 0, isStep: true };

export function limitReached(budgets: Budget[]): ModelFault | undefined {
  return budgets.map((budget) => budget.offer(PROMPT)).find((offer) => typeof offer === "object");
}

export function charge(budgets: Budget[], spend: Spend): void {
  for (const budget of budgets) budget.hold(PROMPT)(spend);
}

/** A prompt counts as one call. An agent on a subscription may report a cost of zero, which is no price. */
export function spendOf(usage: Usage | undefined, cost: number): Spend {
  return {
    ...NO_SPEND,
    calls: 1,
    ...(cost > 0 ? { cost } : { unpricedCalls: 1 }),
    ...(usage && {
      // Agents differ on whether the input includes cached tokens; the total always does.
      inputTokens: Math.max(usage.inputTokens, usage.totalTokens - usage.outputTokens),
      cacheReadTokens: usage.cachedReadTokens ?? 0,
      cacheWriteTokens: usage.cachedWriteTokens ?? 0,
      outputTokens: usage.outputTokens,
    }),
  };
}
