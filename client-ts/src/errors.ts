import type { Problem, Reply } from "./api.ts";

export class CountersignError extends Error {
  override name = this.constructor.name;
}

/** The console said no to a request, and changed nothing. */
export class Refused extends CountersignError {
  readonly status: number;
  readonly code: string;
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(`${problem.detail} (${problem.code})`);
    this.status = problem.status;
    this.code = problem.code;
    this.problem = problem;
  }
}

/** No answer came, so the request may or may not have arrived. Repeat it under `key`, or `find` that. */
export class Unreachable extends CountersignError {
  key: string | undefined;
}

/** What came back is not what was signed, or not what this call can act on. */
export class Mismatch extends CountersignError {}

/** A gated function was not run by this call. Each subclass is one reason, in words that a model can act on. */
export class NotRun extends CountersignError {
  readonly proposal: Reply;

  constructor(proposal: Reply, message = `Not run. ${proposal.reason}`) {
    super(message);
    this.proposal = proposal;
  }
}

/** The time ran out while it waited for reviewers, a budget or the end of a freeze. No one has said no. */
export class Pending extends NotRun {
  constructor(proposal: Reply) {
    super(proposal, `Not run yet, and not rejected: it is still waiting at ${proposal.review_url}`);
  }
}

export class ChangesRequested extends NotRun {}

/** By policy. */
export class Denied extends NotRun {}

/** By a reviewer. */
export class Rejected extends NotRun {}

export class Expired extends NotRun {}

export class Withdrawn extends NotRun {}

/** An earlier call took the authorization, and reported that nothing happened. */
export class Failed extends NotRun {}

export class AlreadyDone extends NotRun {
  constructor(proposal: Reply) {
    super(proposal, "Not run again: an earlier attempt at this very call succeeded.");
  }
}

export class OutcomeUnknown extends NotRun {
  constructor(proposal: Reply) {
    super(proposal, "Not run again: an earlier attempt began, and may or may not have taken effect. Do not repeat it.");
  }
}

const BY_STATUS: Record<Reply["status"], new (proposal: Reply) => NotRun> = {
  information: NotRun,
  proposal: Pending,
  unfunded: Pending,
  authorized: Pending,
  changes_requested: ChangesRequested,
  denied: Denied,
  rejected: Rejected,
  expired: Expired,
  withdrawn: Withdrawn,
  failed: Failed,
  succeeded: AlreadyDone,
  executing: OutcomeUnknown,
  indeterminate: OutcomeUnknown,
};

export function notRun(proposal: Reply): NotRun {
  return new (BY_STATUS[proposal.status] ?? NotRun)(proposal);
}
