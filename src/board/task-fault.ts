import { CrewboardError, type ErrorCode } from "../core/errors.js";

/** A refusal that one task is to blame for, so that a plan's reader can point at its line. */
export class TaskFault extends CrewboardError {
  constructor(
    code: ErrorCode,
    readonly taskId: string | undefined,
    message: string,
  ) {
    super(code, message);
  }
}
