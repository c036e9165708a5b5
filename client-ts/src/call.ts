// Runs a function once, on the approved arguments. `gate` and every adapter come through here.

import { setTimeout as sleep } from "node:timers/promises";
import { types } from "node:util";
import type { ClaimReply, Reply } from "./api.ts";
import { Client, type Details, isUndecided } from "./client.ts";
import { CountersignError, Mismatch, notRun, Refused } from "./errors.ts";
import { deadline } from "./http.ts";
import { isPlainObject, isSame, type JsonObject, keyOf, requireJson } from "./json.ts";

const ACTION = "tool.call";
const LONGEST_RUN_NAME = 200;
const SECONDS_BETWEEN_CLAIMS = 15; // each refused claim goes on the record
const CLAIM_CONFLICTS = ["on_hold", "not_authorized", "already_claimed"];

export interface Options {
  /** By default, the one that the environment names. */
  client?: Client;
  /** Seconds to wait for a decision. By default, until the proposal expires. */
  timeout?: number;
  /** The errors which mean that nothing happened. */
  failsOn?: (new (
    ...args: never[]
  ) => unknown)[];
  details?: Details;
}

/** Makes a framework's name for a conversation the run's name, unless `details` has one. */
export function inRun(run: string | undefined, options: Options): Options {
  const name = run && run.length > LONGEST_RUN_NAME ? keyOf(run) : run;
  return { ...options, details: { run: name, ...options.details } };
}

/** One call of a tool. It keeps a copy of the arguments, so nothing can change them while reviewers read. */
export class Call<Arguments> {
  readonly #tool: string;
  readonly #arguments: JsonObject;
  readonly #key: string | undefined;
  readonly #options: Options;
  readonly #client: Client;
  #revisionNotice = "";

  constructor(tool: string, given: Arguments, key: string | undefined, options: Options) {
    if (!isPlainObject(given)) throw new TypeError(`Call ${tool} with one object that names its arguments.`);
    requireJson(given, "arguments");
    this.#tool = tool;
    this.#arguments = JSON.parse(JSON.stringify(given));
    this.#key = key;
    this.#options = options;
    this.#client = options.client ?? new Client();
  }

  async propose(): Promise<Reply> {
    const parameters = { tool: this.#tool, arguments: this.#arguments };
    try {
      return await this.#client.propose(ACTION, parameters, { ...this.#options.details, key: this.#key });
    } catch (error) {
      // The same piece of work with other details, as when a later run takes it up.
      const isReused = error instanceof Refused && error.code === "key_reused";
      const earlier = isReused && this.#key && (await this.#client.find(this.#key));
      if (earlier && isSame((await this.#client.document(earlier)).parameters, parameters)) return earlier;
      throw error;
    }
  }

  /** Proposes, and waits until it is decided or the time runs out. */
  async decision(timeout?: number): Promise<Reply> {
    return this.#client.wait(await this.propose(), { until: "decided", timeout });
  }

  async run<Result>(act: (approved: Arguments) => Result): Promise<Awaited<Result>> {
    const claim = await this.#claim();
    const approved = await this.#approvedArguments(claim);
    let result: Awaited<Result>;
    try {
      result = await act(approved);
    } catch (error) {
      const kind = this.#options.failsOn?.find((each) => error instanceof each);
      if (kind) await this.#report(claim, "failed", `It threw ${kind.name}.`);
      throw error;
    }
    if (types.isGeneratorObject(result)) {
      await this.#report(claim, "failed", "Not run. It is a generator.");
      throw new TypeError("A generator cannot be gated: it would act after its outcome was reported.");
    }
    await this.#report(claim, "succeeded");
    return result;
  }

  /** What a model is to read: the result, and the arguments if others were approved than it asked for. */
  forModel(result: unknown): unknown {
    return this.#revisionNotice ? { revisionNotice: this.#revisionNotice, result } : result;
  }

  /** Returns only to the one caller that may act. */
  async #claim(): Promise<ClaimReply> {
    const secondsLeft = deadline(this.#options.timeout);
    let proposal = await this.propose();
    while (true) {
      if (isUndecided(proposal) && secondsLeft()) {
        proposal = await this.#client.wait(proposal, { until: "decided", timeout: secondsLeft() });
      }
      if (proposal.status !== "authorized") throw notRun(proposal);
      try {
        return await this.#client.claim(proposal);
      } catch (error) {
        if (!(error instanceof Refused && CLAIM_CONFLICTS.includes(error.code))) throw error;
      }
      proposal = await this.#client.get(proposal);
      if (proposal.status === "authorized") {
        if (!secondsLeft()) throw notRun(proposal); // held back, as by a freeze
        await sleep(1000 * Math.min(secondsLeft(), SECONDS_BETWEEN_CLAIMS));
      }
    }
  }

  async #approvedArguments(claim: ClaimReply): Promise<Arguments> {
    const signed = claim.parameters.arguments as JsonObject;
    const isThisTool = claim.action === ACTION && claim.parameters.tool === this.#tool;
    if (!isThisTool || !isSame(Object.keys(signed).sort(), Object.keys(this.#arguments).sort())) {
      const mismatch = new Mismatch(
        `What was approved is ${claim.summary}, which this call of ${this.#tool} cannot do.`,
      );
      await this.#report(claim, "failed", `Not run. ${mismatch.message}`);
      throw mismatch;
    }
    if (!isSame(signed, this.#arguments)) {
      this.#revisionNotice = `The call was revised before it was approved. It ran with ${JSON.stringify(signed)}.`;
    }
    return signed as Arguments;
  }

  /** Only warns of a failure: a caller who saw an error after the function ran might run it again. */
  async #report(claim: ClaimReply, status: "succeeded" | "failed", detail?: string): Promise<void> {
    try {
      await this.#client.report(claim, status, { detail });
    } catch (error) {
      if (!(error instanceof CountersignError)) throw error;
      process.emitWarning(`The outcome of ${claim.id} could not be reported: ${error.message}`);
    }
  }
}
