// Sends a request until it is answered. Each is safe to repeat: it reads, has a key, or names the state that it wants.

import { setTimeout as sleep } from "node:timers/promises";
import type { Problem } from "./api.ts";
import { CountersignError, Refused, Unreachable } from "./errors.ts";

const ANSWER_SECONDS = 30;
const LONGEST_PAUSE_SECONDS = 5;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export interface Settings {
  /** By default, COUNTERSIGN_URL. */
  url?: string;
  /** By default, COUNTERSIGN_TOKEN. */
  token?: string;
  /** For how many seconds an unanswered request is repeated. 30 by default. */
  patience?: number;
}

export interface Request {
  method?: "GET" | "POST";
  path: string;
  body?: object;
  key?: string;
  /** For how many seconds the console may hold it. */
  wait?: number;
  patience?: number;
}

/** Counts down from a number of seconds. */
export function deadline(seconds = Number.POSITIVE_INFINITY): () => number {
  const end = performance.now() / 1000 + seconds;
  return () => Math.max(0, end - performance.now() / 1000);
}

export class Connection {
  readonly #url: string;
  readonly #token: string;
  readonly #patience: number;

  constructor({ url = process.env.COUNTERSIGN_URL, token = process.env.COUNTERSIGN_TOKEN, patience = 30 }: Settings) {
    const address = URL.parse(url ?? "");
    if (!address || !["http:", "https:"].includes(address.protocol)) {
      throw new CountersignError("Set COUNTERSIGN_URL to the console's address, such as http://localhost:8000.");
    }
    if (address.protocol === "http:" && !LOOPBACK.test(address.hostname)) {
      throw new CountersignError("Use https in COUNTERSIGN_URL. Over http, the token is sent to this machine alone.");
    }
    this.#token = token?.trim() ?? "";
    if (!/^[!-~]+$/.test(this.#token)) throw new CountersignError("Set COUNTERSIGN_TOKEN to this agent's token.");
    this.#url = `${address.href.replace(/\/+$/, "")}/api/v1`;
    this.#patience = patience;
  }

  async json<T>(request: Request): Promise<T> {
    return JSON.parse((await this.bytes(request)).toString());
  }

  async bytes(request: Request): Promise<Buffer> {
    const secondsLeft = deadline(request.patience ?? this.#patience);
    for (let backoff = 0.1; ; backoff = Math.min(2 * backoff, LONGEST_PAUSE_SECONDS)) {
      const answer = await this.#attempt(request);
      if (Buffer.isBuffer(answer)) return answer;
      const pause = Math.max(answer.retryAfter, backoff * (0.5 + Math.random() / 2));
      if (answer.error instanceof Unreachable) answer.error.key = request.key;
      if (!answer.mayRetry || pause > secondsLeft()) throw answer.error;
      await sleep(1000 * pause);
    }
  }

  async #attempt({ method = "GET", path, body, key, wait = 0 }: Request): Promise<Buffer | Failure> {
    const headers = new Headers({ Authorization: `Bearer ${this.#token}` });
    if (body) headers.set("Content-Type", "application/json");
    if (key !== undefined) headers.set("Idempotency-Key", Buffer.from(key).toString("latin1")); // sent as UTF-8
    const signal = AbortSignal.timeout(Math.ceil(1000 * (wait + ANSWER_SECONDS)));
    const options = { method, headers, body: body && JSON.stringify(body), signal, redirect: "manual" } as const;
    try {
      const response = await fetch(this.#url + path, options);
      return interpret(response, Buffer.from(await response.arrayBuffer()));
    } catch (cause) {
      return { error: new Unreachable("The console did not answer.", { cause }), mayRetry: true, retryAfter: 0 };
    }
  }
}

interface Failure {
  error: Refused | Unreachable;
  mayRetry: boolean;
  retryAfter: number;
}

function interpret({ ok, status, headers }: Response, body: Buffer): Buffer | Failure {
  const type = headers.get("Content-Type") ?? "";
  if (ok && type.startsWith("application/json")) return body;
  const isRefusal = status >= 400 && status < 500 && type === "application/problem+json";
  return {
    error: isRefusal
      ? new Refused(JSON.parse(body.toString()) as Problem)
      : new Unreachable(`The answer was HTTP ${status}, and not the console's.`),
    mayRetry: status >= 500 || status === 408 || status === 429,
    retryAfter: Number(headers.get("Retry-After")) || 0,
  };
}
