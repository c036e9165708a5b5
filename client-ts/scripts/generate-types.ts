// Prints src/api.ts: curl localhost:8000/api/v1/openapi.json | node scripts/generate-types.ts >src/api.ts

import { text } from "node:stream/consumers";
import { compile } from "json-schema-to-typescript";

// Each field has a title, which would become a type of its own.
const withoutTitles = (key: string, value: unknown) =>
  key === "title" && typeof value === "string" ? undefined : value;

const { components, paths } = JSON.parse(await text(process.stdin), withoutTitles);
const bodyOf = (path: string) => paths[`/api/v1${path}`].post.requestBody.content["application/json"].schema;
Object.assign(components.schemas, { Submission: bodyOf("/proposals"), Step: bodyOf("/steps") });

const names = ["ClaimReply", "Listing", "Problem", "Reply", "RunReply", "Step", "Submission"];
const root = { anyOf: names.map((name) => ({ $ref: `#/components/schemas/${name}` })), components };
const bannerComment = "// Generated from the console's OpenAPI document by scripts/generate-types.ts. Do not edit.";
process.stdout.write(
  await compile(root, "Body", { additionalProperties: false, bannerComment, ignoreMinAndMaxItems: true }),
);
