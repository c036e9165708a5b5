import { appendFileSync } from "node:fs";

export function scale({ service, replicas }) {
  appendFileSync(process.env.EFFECTS, `${service} ${replicas}\n`);
  return `Scaled ${service}`;
}
