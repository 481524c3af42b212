export { type Latch, latch } from "./model/latch.js";
export {
  call,
  providerError,
  type Script,
  type ScriptedCall,
  type ScriptedModel,
  type ScriptedModelOptions,
  type ScriptedReply,
  type Step,
  scriptedModel,
} from "./model/scripted.js";
export type { ScriptedRequest } from "./model/scripted-request.js";
