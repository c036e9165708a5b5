// An agent on each real framework, with a scripted model, for tests/client/test_typescript.py.
// It pauses, resumes from what it stored, and then resumes from the same point again. Prints what the model was told.

import { text } from "node:stream/consumers";
import { z } from "zod";
import { scale } from "./support.ts";

const [framework, run] = process.argv.slice(2);
const parameters = z.object({ service: z.string(), replicas: z.coerce.number().default(1) });
const CALLS = [
  ["call_1", { service: "billing", replicas: "3" }],
  ["call_2", { service: "mail" }],
];

async function ai() {
  const { generateText, tool } = await import("ai");
  const { MockLanguageModelV4 } = await import("ai/test");
  const { Countersign } = await import("../src/ai.ts");

  async function step(messages, content) {
    const usage = { inputTokens: {}, outputTokens: {} };
    const model = new MockLanguageModelV4({ doGenerate: { content, usage, warnings: [], finishReason: {} } });
    const approvals = new Countersign({ scale: tool({ inputSchema: parameters, execute: scale }) }, { run });
    const { tools, toolApproval } = approvals;
    return { approvals, model, result: await generateText({ model, messages, tools, toolApproval }) };
  }

  const messages = [{ role: "user", content: "Scale them." }];
  const calls = CALLS.map(([toolCallId, input]) => ({
    type: "tool-call",
    toolCallId,
    toolName: "scale",
    input: JSON.stringify(input),
  }));
  const { approvals, result } = await step(messages, calls);
  const stored = JSON.stringify([...messages, ...result.responseMessages]);
  return async () => {
    const { model } = await step([...JSON.parse(stored), await approvals.decided(result.content)], []);
    return model.doGenerateCalls[0].prompt.at(-1);
  };
}

async function openaiAgents() {
  const { Agent, Runner, RunState } = await import("@openai/agents");
  const { assistantMessage, functionCall, ScriptedModel } = await import("@openai/agents/testing");
  const { Countersign } = await import("../src/openai-agents.ts");

  function agentThatSays(items) {
    const approvals = new Countersign({ run });
    const tools = [approvals.tool({ name: "scale", description: "Scales it.", parameters, execute: scale })];
    return { approvals, agent: new Agent({ name: "Operator", model: new ScriptedModel([items]), tools }) };
  }

  const runner = new Runner({ tracingDisabled: true });
  const calls = CALLS.map(([callId, input]) => functionCall("scale", input, { callId }));
  const stored = (await runner.run(agentThatSays(calls).agent, "Scale them.")).state.toString();
  return async () => {
    const { agent, approvals } = agentThatSays([assistantMessage("Done.")]);
    const result = await runner.run(agent, await approvals.decided(await RunState.fromString(agent, stored)));
    return result.history.filter((item) => item.type === "function_call_result");
  };
}

async function langgraph() {
  const { AIMessage } = await import("@langchain/core/messages");
  const { tool } = await import("@langchain/core/tools");
  const { MemorySaver, MessagesAnnotation, StateGraph } = await import("@langchain/langgraph");
  const { ToolNode } = await import("@langchain/langgraph/prebuilt");
  const { decided, gatedTool } = await import("../src/langgraph.ts");

  const tools = new ToolNode([tool(gatedTool("scale", scale), { name: "scale", schema: parameters })]);
  const builder = new StateGraph(MessagesAnnotation).addNode("tools", tools).addEdge("__start__", "tools");
  const graph = builder.compile({ checkpointer: new MemorySaver() });
  const thread = { configurable: { thread_id: run } };
  const said = new AIMessage({ content: "", tool_calls: CALLS.map(([id, args]) => ({ id, args, name: "scale" })) });
  const paused = await graph.invoke({ messages: [said] }, thread);
  const { config } = await graph.getState(thread);
  let interrupts = paused.__interrupt__;
  return async () => {
    let result = await graph.invoke(interrupts && (await decided(interrupts)), config);
    while (result.__interrupt__) result = await graph.invoke(await decided(result.__interrupt__), thread);
    interrupts = null;
    return result.messages.slice(1).map((message) => message.content);
  };
}

const resume = await { ai, langgraph, "openai-agents": openaiAgents }[framework]();
console.log("paused");
await text(process.stdin); // until the test closes it
console.log(JSON.stringify(await resume()));
console.log(JSON.stringify(await resume()));
