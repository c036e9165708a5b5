// The Vercel AI SDK. Its approval only lets the run go on: the tool itself asks the console.

import type { ContentPart, ToolApprovalStatus, ToolExecutionOptions, ToolModelMessage, ToolSet } from "ai";
import { Call, inRun, type Options } from "./call.ts";
import { isUndecided } from "./client.ts";
import { keyOf } from "./json.ts";

type ApprovalFunction = (input: unknown, options: { toolCallId: string }) => Promise<ToolApprovalStatus>;

/** Gates these tools in one conversation. Call ids repeat across conversations, so `run` names this one. */
export class Countersign<Tools extends ToolSet> {
  /** Give these two to `generateText`, `streamText` or an agent. */
  readonly tools: Tools;
  readonly toolApproval: Record<keyof Tools, ApprovalFunction>;
  readonly #run: string;
  readonly #options: Options;

  constructor(tools: Tools, { run, ...options }: Omit<Options, "timeout"> & { run: string }) {
    if (!run) throw new TypeError("Name the conversation in `run`, and give the same name to resume it.");
    this.#run = run;
    this.#options = inRun(run, { ...options, timeout: 0 });
    const entries = Object.entries(tools);
    this.tools = Object.fromEntries(entries.map(([name, tool]) => [name, this.#gated(name, tool)])) as Tools;
    const approvals = Object.fromEntries(entries.map(([name]) => [name, this.#approval(name)]));
    this.toolApproval = approvals as Record<keyof Tools, ApprovalFunction>;
  }

  /** Waits for the reviewers, and returns the message that resumes the run: none if no call of these tools waits. */
  async decided<All extends ToolSet>(content: ContentPart<All>[]): Promise<ToolModelMessage | undefined> {
    const message: ToolModelMessage = { role: "tool", content: [] };
    for (const part of content) {
      if (part.type !== "tool-approval-request" || !Object.hasOwn(this.tools, part.toolCall.toolName)) continue;
      const { toolName, toolCallId, input } = part.toolCall;
      await this.#call(toolName, toolCallId, input).decision();
      message.content.push({ type: "tool-approval-response", approvalId: part.approvalId, approved: true });
    }
    return message.content.length ? message : undefined;
  }

  #call(name: string, id: string, input: unknown): Call<unknown> {
    return new Call(name, input, keyOf("ai", this.#run, id, name, input), this.#options);
  }

  #approval(name: string): ApprovalFunction {
    return async (input, { toolCallId }) => {
      const proposal = await this.#call(name, toolCallId, input).propose();
      return isUndecided(proposal) ? { type: "user-approval", reason: proposal.review_url } : "not-applicable";
    };
  }

  #gated(name: string, tool: ToolSet[string]): ToolSet[string] {
    const { execute, toModelOutput } = tool;
    if (!execute) throw new TypeError(`${name} has no execute function, so it cannot be gated here.`);
    const gated = async (input: unknown, options: ToolExecutionOptions<unknown>) => {
      const call = this.#call(name, options.toolCallId, input);
      return call.forModel(await call.run((approved) => execute(approved as never, options as never)));
    };
    // The tool's own conversion would drop the notice.
    const convert = (given: { output?: { revisionNotice?: string } }) =>
      given.output?.revisionNotice ? { type: "json", value: given.output } : toModelOutput?.(given as never);
    return { ...tool, execute: gated, toModelOutput: toModelOutput && convert } as ToolSet[string];
  }
}
