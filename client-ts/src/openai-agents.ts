// The OpenAI Agents SDK. Its approval only lets the run go on: the tool itself asks the console.

import { type FunctionTool, type RunState, type ToolInputParameters, type ToolOptions, tool } from "@openai/agents";
import { Call, inRun, type Options } from "./call.ts";
import { isUndecided } from "./client.ts";
import { NotRun } from "./errors.ts";
import { keyOf } from "./json.ts";

/** A Zod schema, or any other Standard Schema. */
interface Schema {
  "~standard"?: { validate(value: unknown): { value?: unknown } | Promise<{ value?: unknown }> };
}

/** Gates tools in one conversation. Call ids repeat across conversations, so `run` names this one. */
export class Countersign {
  readonly #run: string;
  readonly #options: Options;
  readonly #schemas = new Map<string, Schema>();

  constructor({ run, ...options }: Omit<Options, "timeout"> & { run: string }) {
    if (!run) throw new TypeError("Name the conversation in `run`, and give the same name to resume it.");
    this.#run = run;
    this.#options = inRun(run, { ...options, timeout: 0 });
  }

  /** Use it in place of the SDK's `tool`. */
  tool<Parameters extends ToolInputParameters, Context>(
    options: ToolOptions<Parameters, Context> & { name: string },
  ): FunctionTool<Context, Parameters> {
    if (options.outputSchema) throw new TypeError("A gated tool has no outputSchema, as it may answer with a refusal.");
    const execute = options.execute as (input: unknown, ...rest: unknown[]) => unknown;
    const gated: FunctionTool<Context, Parameters> = tool({
      ...options,
      needsApproval: async (_: unknown, input: unknown, id?: string) =>
        isUndecided(await this.#call(gated.name, id, input).propose()),
      execute: async (input: unknown, context: unknown, details?: { toolCall?: { callId: string } }) => {
        const call = this.#call(gated.name, details?.toolCall?.callId, input);
        try {
          return call.forModel(await call.run((approved) => execute(approved, context, details)));
        } catch (error) {
          if (error instanceof NotRun) return error.message;
          throw error;
        }
      },
    } as ToolOptions<Parameters, Context>);
    if (this.#schemas.has(gated.name)) throw new TypeError(`There is a gated tool named ${gated.name} already.`);
    this.#schemas.set(gated.name, options.parameters as Schema);
    return gated;
  }

  /** Waits for the reviewers, and returns the state to run on. */
  async decided<State extends Pick<RunState<never, never>, "getInterruptions" | "approve">>(state: State) {
    for (const item of state.getInterruptions()) {
      const schema = this.#schemas.get(item.name ?? "");
      if (!schema || item.rawItem.type !== "function_call") continue;
      const said = JSON.parse(item.rawItem.arguments);
      const input = (await schema["~standard"]?.validate(said))?.value ?? said;
      await this.#call(item.rawItem.name, item.rawItem.callId, input).decision();
      state.approve(item);
    }
    return state;
  }

  #call(name: string, id: string | undefined, input: unknown): Call<unknown> {
    if (!id) throw new TypeError(`${name} can be called only by an agent's run.`);
    return new Call(name, input, keyOf("openai-agents", this.#run, id, name, input), this.#options);
  }
}
