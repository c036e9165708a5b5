// Generated from the console's OpenAPI document by scripts/generate-types.ts. Do not edit.

export type Body =
  | ClaimReply
  | Listing
  | Problem
  | Reply
  | RunReply
  | (Step & {
      id?: never;
      proposals?: never;
      status?: never;
      type?: never;
    })
  | (Submission & {
      id?: never;
      proposals?: never;
      type?: never;
    });

export interface ClaimReply {
  id: string;
  status:
    | "information"
    | "proposal"
    | "changes_requested"
    | "unfunded"
    | "authorized"
    | "executing"
    | "indeterminate"
    | "succeeded"
    | "failed"
    | "denied"
    | "rejected"
    | "expired"
    | "withdrawn";
  final: boolean;
  revision: number;
  action: string | null;
  mode: "execute" | "gate" | null;
  summary: string;
  fingerprint: string;
  assessment: string | null;
  expires_at: string | null;
  review_url: string;
  result: Result | null;
  /**
   * Why it stands so, in words that a model can act on.
   */
  reason: string;
  next: "wait" | "revise" | "claim" | "report" | "stop";
  /**
   * What was signed. Act on these, and on nothing else.
   */
  parameters: {
    [k: string]: unknown;
  };
  report_by: string;
}
export interface Result {
  status: "succeeded" | "failed";
  reference: string | null;
  summary: string;
}
export interface Listing {
  proposals: Reply[];
  /**
   * Send this back for the next page. Null on the last one.
   */
  before: string | null;
}
export interface Reply {
  id: string;
  status:
    | "information"
    | "proposal"
    | "changes_requested"
    | "unfunded"
    | "authorized"
    | "executing"
    | "indeterminate"
    | "succeeded"
    | "failed"
    | "denied"
    | "rejected"
    | "expired"
    | "withdrawn";
  final: boolean;
  revision: number;
  action: string | null;
  mode: "execute" | "gate" | null;
  summary: string;
  fingerprint: string;
  assessment: string | null;
  expires_at: string | null;
  review_url: string;
  result: Result | null;
  /**
   * Why it stands so, in words that a model can act on.
   */
  reason: string;
  next: "wait" | "revise" | "claim" | "report" | "stop";
}
export interface Problem {
  type: string;
  title: string;
  status: number;
  code: string;
  detail: string;
  field?: string | null;
  /**
   * @default []
   */
  errors?: Fault[];
}
export interface Fault {
  field: string;
  pointer: string;
  detail: string;
}
export interface RunReply {
  run: string;
  steps: number;
  cost: string;
  proposals: number;
  remaining: Remaining;
  next: "continue" | "stop";
  reason: string | null;
  profiles: QualifiedProfile[];
}
/**
 * The least that any limit leaves. Null where there is none.
 */
export interface Remaining {
  steps: number | null;
  cost: string | null;
  proposals: number | null;
  seconds: number | null;
}
export interface QualifiedProfile {
  id: string;
  model: string;
  prompt: string | null;
  tools: string | null;
  cost_per_success: string | null;
  /**
   * By action: proposed, approved, rejected, denied, succeeded, failed
   */
  actions: {
    [k: string]: {
      [k: string]: number;
    };
  };
}
export interface Step {
  /**
   * @default null
   */
  model?: string | null;
  /**
   * @default null
   */
  prompt?: unknown;
  /**
   * @default null
   */
  tools?: unknown;
  /**
   * @default null
   */
  context?: unknown;
  /**
   * @default null
   */
  memory?: unknown;
  run: string;
  /**
   * @default null
   */
  progress?: string | null;
  /**
   * @default null
   */
  cost?: string | number | null;
}
export interface Submission {
  status: "proposal" | "information";
  /**
   * Required for a proposal.
   *
   * @default null
   */
  action?: string | null;
  /**
   * Required for a proposal.
   *
   * @default null
   */
  parameters?: {
    [k: string]: unknown;
  } | null;
  /**
   * Required for information.
   *
   * @default null
   */
  text?: string | null;
  /**
   * @default null
   */
  rationale?: string | null;
  /**
   * @default null
   */
  attachments?: string[] | null;
  /**
   * @default null
   */
  expires_in?: number | null;
  /**
   * The same as parameters.duplicate_of.
   *
   * @default null
   */
  duplicate_of?: string | null;
  /**
   * A proposal of yours that succeeded, and that this undoes.
   *
   * @default null
   */
  compensates?: string | null;
  /**
   * @default null
   */
  run?: string | null;
  /**
   * @default null
   */
  profile?: /**
   * How the agent was set up to think. Each part but the model is a digest, or the content itself.
   */
  {
    /**
     * @default null
     */
    model?: string | null;
    /**
     * @default null
     */
    prompt?: unknown;
    /**
     * @default null
     */
    tools?: unknown;
    /**
     * @default null
     */
    context?: unknown;
    /**
     * @default null
     */
    memory?: unknown;
  } | null;
  /**
   * Where each parameter came from, by JSON Pointer.
   *
   * @default null
   */
  sources?: {
    [k: string]: string;
  } | null;
}
