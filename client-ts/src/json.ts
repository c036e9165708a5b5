// Values as reviewers see them.

import { hash } from "node:crypto";
import canonicalize from "canonicalize";

export type JsonObject = Record<string, unknown>;

/** Throws where JSON would show a reviewer less than the value holds, as for a Map, a Date or a class's instance. */
export function requireJson(value: unknown, name: string): void {
  if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return;
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) requireJson(item, `${name}[${index}]`);
  } else if (isPlainObject(value)) {
    for (const [key, member] of Object.entries(value)) {
      if (member !== undefined) requireJson(member, `${name}.${key}`);
    }
  } else {
    throw new TypeError(`${name} is not JSON, so a reviewer cannot be shown it. Pass plain data.`);
  }
}

export function isPlainObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

export function isSame(one: unknown, other: unknown): boolean {
  return canonicalize(one) === canonicalize(other);
}

export function keyOf(...parts: unknown[]): string {
  return hash("sha256", canonicalize(parts) as string);
}
