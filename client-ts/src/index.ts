import { Call, type Options } from "./call.ts";
import { keyOf } from "./json.ts";

export type { ClaimReply as Claim, Reply as Proposal, RunReply as Run, Step } from "./api.ts";
export type { Options } from "./call.ts";
export { Client, type Details } from "./client.ts";
export * from "./errors.ts";

export interface GateOptions<Arguments> extends Options {
  /** Names the piece of work. Calls with one key, in any process, share one proposal and one run. */
  key?: (given: Arguments) => string | number;
}

/** Makes a function wait for approval. If it is not run, the call throws a kind of NotRun. */
export function gate<Arguments extends object, Result>(
  name: string,
  fn: (approved: Arguments) => Result,
  { key, ...options }: GateOptions<Arguments> = {},
): (given: Arguments) => Promise<Awaited<Result>> {
  return async (given, ...more: unknown[]): Promise<Awaited<Result>> => {
    if (more.length) throw new TypeError(`Call ${name} with one object that names its arguments.`);
    return await new Call(name, given, key && keyOf(name, key(given)), options).run(fn);
  };
}
