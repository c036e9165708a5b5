// A passkey's answer as JSON. Password managers return a look-alike of the browser's credential, whose toJSON is
// missing or throws, so this reads the fields themselves.

const BINARY_FIELDS = ["clientDataJSON", "attestationObject", "authenticatorData", "signature", "userHandle"];

function base64url(bytes) {
  const binary = Array.from(new Uint8Array(bytes), (byte) => String.fromCharCode(byte)).join("");
  return btoa(binary).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export function credentialToJSON({ rawId, type, response }) {
  const id = base64url(rawId);
  const fields = BINARY_FIELDS.filter((name) => response[name]).map((name) => [name, base64url(response[name])]);
  return { id, rawId: id, type, response: Object.fromEntries(fields) };
}
