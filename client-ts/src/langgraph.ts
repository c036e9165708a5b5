// LangGraph.js. An interrupt only pauses the graph: no resume value can approve anything.

import { Command, getConfig, type Interrupt, interrupt } from "@langchain/langgraph";
import { Call, inRun, type Options } from "./call.ts";
import { Client } from "./client.ts";
import { Pending } from "./errors.ts";
import { keyOf } from "./json.ts";

const KIND = "countersign";

/** For a function that a node calls: interrupts until it is decided, and runs it once however the node replays. */
export function gated<Arguments extends object, Result>(
  name: string,
  fn: (approved: Arguments) => Result,
  options: Options = {},
): (given: Arguments) => Promise<Awaited<Result>> {
  return async (given): Promise<Awaited<Result>> => await runOrInterrupt(callOf(name, given, options), fn);
}

/** The same for the body of a tool. Its model is also told if the call was revised. */
export function gatedTool<Arguments extends object>(
  name: string,
  fn: (approved: Arguments) => unknown,
  options: Options = {},
): (given: Arguments, runtime?: { toolCall?: { id?: string } }) => Promise<unknown> {
  return async (given, runtime) => {
    const call = callOf(name, given, options, runtime?.toolCall?.id);
    return call.forModel(await runOrInterrupt(call, fn));
  };
}

/** Waits for the reviewers, and returns what resumes the graph. */
export async function decided(interrupts: Interrupt[], client = new Client()) {
  const ours = interrupts.filter((each) => each.value?.type === KIND);
  if (!ours.length) throw new TypeError("None of these interrupts is Countersign's.");
  for (const proposal of ours.flatMap((each) => each.value.proposals)) {
    await client.wait(proposal.id, { until: "decided" });
  }
  return new Command<Record<string, true>, never, never>({
    resume: Object.fromEntries(ours.map((each) => [each.id, true])),
  });
}

function callOf<Arguments>(name: string, given: Arguments, options: Options, toolCallId?: string): Call<Arguments> {
  // The namespace names the task, and is the same in each replay of it.
  const { checkpoint_ns: task, thread_id: thread } = getConfig()?.configurable ?? {};
  if (!task) throw new TypeError(`${name} can be called only inside a running graph.`);
  const key = toolCallId && thread ? keyOf("tool", thread, toolCallId, name, given) : keyOf("node", task, name, given);
  return new Call(name, given, key, inRun(thread?.toString(), { timeout: 0, ...options }));
}

async function runOrInterrupt<Arguments, Result>(
  call: Call<Arguments>,
  fn: (approved: Arguments) => Result,
): Promise<Awaited<Result>> {
  while (true) {
    try {
      return await call.run(fn);
    } catch (error) {
      if (!(error instanceof Pending)) throw error;
      const { id, summary, review_url } = error.proposal;
      interrupt({ type: KIND, proposals: [{ id, summary, review_url }] });
    }
  }
}
