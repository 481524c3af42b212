export { CrewboardError, type ErrorCode } from "./core/errors.js";
