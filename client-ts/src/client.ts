import { hash, randomUUID } from "node:crypto";
import type { ClaimReply, Listing, Reply, RunReply, Step, Submission } from "./api.ts";
import { Mismatch, notRun, Unreachable } from "./errors.ts";
import { Connection, deadline, type Settings } from "./http.ts";
import { isSame, type JsonObject, requireJson } from "./json.ts";

const LONGEST_POLL_SECONDS = 50; // under the minute after which many proxies hang up

/** A proposal, or its id. */
export type Ref = Reply | string;

/** The optional keys of a submission. */
export type Details = Omit<Submission, "status" | "action" | "parameters" | "text">;

/** `key` names the piece of work, so that no repeat from any process makes a second proposal. */
export type SubmitOptions = Details & { key?: string };

export interface SignedDocument {
  proposal: string;
  action: string;
  parameters: JsonObject;
}

export function isUndecided(proposal: Reply): boolean {
  return proposal.status === "proposal" || proposal.status === "unfunded";
}

export class Client {
  readonly #connection: Connection;

  constructor(settings: Settings = {}) {
    this.#connection = new Connection(settings);
  }

  propose(action: string, parameters: JsonObject, options: SubmitOptions = {}): Promise<Reply> {
    return this.#submit("/proposals", action, parameters, options);
  }

  /** Replaces the whole document. Earlier decisions are void. */
  revise(proposal: Ref, action: string, parameters: JsonObject, options: SubmitOptions = {}): Promise<Reply> {
    return this.#submit(`${pathOf(proposal)}/revisions`, action, parameters, options);
  }

  get(proposal: Ref): Promise<Reply> {
    return this.#connection.json({ path: pathOf(proposal) });
  }

  /** The proposal that was submitted or revised under this key. */
  async find(key: string): Promise<Reply | undefined> {
    const listing = await this.#connection.json<Listing>({ path: `/proposals?${new URLSearchParams({ key })}` });
    return listing.proposals[0];
  }

  /**
   * Waits through restarts of the console. After `timeout` seconds, returns the proposal as last seen.
   * `final` also ends when the next step is the agent's, and when the outcome is unknown.
   */
  async wait(proposal: Ref, options: { until?: "decided" | "final"; timeout?: number } = {}): Promise<Reply> {
    const path = pathOf(proposal);
    const secondsLeft = deadline(options.timeout);
    let seen = typeof proposal === "string" ? undefined : proposal;
    for (let until = "decided"; ; until = isUndecided(seen) ? "decided" : "final") {
      const wait = Math.min(secondsLeft(), LONGEST_POLL_SECONDS);
      const request = { path: `${path}?until=${until}&wait=${wait.toFixed(3)}`, wait, patience: secondsLeft() };
      try {
        seen = await this.#connection.json<Reply>(request);
      } catch (error) {
        if (error instanceof Unreachable && seen && options.timeout !== undefined) return seen;
        throw error;
      }
      const isSettled = options.until === "decided" || seen.next !== "wait" || seen.status === "indeterminate";
      if ((isSettled && !isUndecided(seen)) || !secondsLeft()) return seen;
    }
  }

  /** What reviewers see and sign, checked against the fingerprint. */
  async document(proposal: Ref): Promise<SignedDocument> {
    const { id, fingerprint } = typeof proposal === "string" ? await this.get(proposal) : proposal;
    const raw = await this.#connection.bytes({ path: `${pathOf(id)}/document` });
    if (`sha256:${hash("sha256", raw)}` !== fingerprint) {
      throw new Mismatch(`The document of ${id} does not hash to ${fingerprint}. Was it revised meanwhile?`);
    }
    const signed: SignedDocument = JSON.parse(raw.toString());
    if (signed.proposal !== id) throw new Mismatch(`The document that came for ${id} is another proposal's.`);
    return signed;
  }

  withdraw(proposal: Ref): Promise<Reply> {
    return this.#connection.json({ method: "POST", path: `${pathOf(proposal)}/withdraw` });
  }

  /** Takes the authorization. Of all calls, in all processes, one returns. */
  async claim(proposal: Ref): Promise<ClaimReply> {
    // The key lives and dies with this call. A kept one would hand the parameters to a replay as well.
    const request = { method: "POST", path: `${pathOf(proposal)}/claim`, key: randomUUID() } as const;
    const claim = await this.#connection.json<ClaimReply>(request);
    if (claim.status !== "executing") throw notRun(claim);
    const signed = await this.document(claim);
    if (pathOf(claim) !== pathOf(proposal) || !isSame(claim.parameters, signed.parameters)) {
      throw new Mismatch(`The claim on ${claim.id} gave other parameters than were signed.`);
    }
    return claim;
  }

  /** Say `failed` only if it is known not to have happened. */
  report(
    proposal: Ref,
    status: "succeeded" | "failed" | "indeterminate",
    more: { reference?: string; detail?: string } = {},
  ) {
    const body = { status, reference: more.reference, detail: more.detail?.slice(0, 300).toWellFormed() };
    return this.#connection.json<Reply>({ method: "POST", path: `${pathOf(proposal)}/outcome`, body });
  }

  /** Appends a step, and returns the run. Stop when its `next` says so. */
  step(step: Step, key: string = randomUUID()): Promise<RunReply> {
    return this.#connection.json({ method: "POST", path: "/steps", body: step, key });
  }

  /** The evidence bundle, for `countersign verify`. */
  evidence(proposal: Ref): Promise<Buffer> {
    return this.#connection.bytes({ path: `${pathOf(proposal)}/evidence` });
  }

  async #submit(path: string, action: string, parameters: JsonObject, options: SubmitOptions): Promise<Reply> {
    const { key = randomUUID(), ...details } = options;
    if (!key || key !== key.trim() || /\p{C}/u.test(key)) {
      throw new TypeError(`A key is one line of text, with no space around it, unlike ${JSON.stringify(key)}.`);
    }
    requireJson(parameters, "parameters");
    const body = structuredClone({ ...details, status: "proposal", action, parameters }); // the same in every attempt
    const proposal = await this.#connection.json<Reply>({ method: "POST", path, body, key });
    try {
      await this.document(proposal);
    } catch (error) {
      if (error instanceof Unreachable) error.key = key;
      throw error;
    }
    return proposal;
  }
}

function pathOf(proposal: Ref): string {
  const id = typeof proposal === "string" ? proposal : proposal.id;
  if (!/^[0-9a-f]{32}$/.test(id)) {
    throw new TypeError(`A proposal's id is 32 hex digits, unlike ${id}. To look one up by key, use find.`);
  }
  return `/proposals/${id}`;
}
