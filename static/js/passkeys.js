// The three passkey ceremonies. A form names its own in data-ceremony.

class Refusal extends Error {
  constructor(problem) {
    super(problem.detail);
    this.code = problem.code;
  }
}

async function post(path, body = {}) {
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? document.querySelector("meta[name=csrf-token]").content;
  let response, answer;
  try {
    response = await fetch(path, {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-CSRFToken": token },
      body: JSON.stringify(body),
    });
    answer = await response.json();
  } catch {
    throw new Error("The console did not answer. Reload this page to see where things stand.");
  }
  if (!response.ok) throw new Refusal(answer);
  return answer;
}

async function assert(options) {
  const publicKey = PublicKeyCredential.parseRequestOptionsFromJSON(options);
  return (await navigator.credentials.get({ publicKey })).toJSON();
}

// An authenticator shows nothing of what it signs, so the page checks that it is what the page showed.
async function checkStatement(statement, options, asked, reviewer) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(statement)));
  const challenge = new Uint8Array(PublicKeyCredential.parseRequestOptionsFromJSON(options).challenge);
  const stated = JSON.parse(statement);
  const list = (items) => items.map((item) => [item.proposal, item.fingerprint, item.assessment]).join(";");
  const same =
    digest.join() === challenge.join() &&
    stated.format === "countersign/statement/v1" &&
    stated.reviewer === reviewer &&
    stated.decision === asked.decision &&
    list(stated.items) === list(asked.items);
  if (!same) throw new Error("The console asked for a signature on something other than what this page shows. Nothing was signed. Reload the page, and tell an administrator if it happens again.");
}

const ceremonies = {
  async register() {
    const { options } = await post(`${location.pathname}/begin`);
    const publicKey = PublicKeyCredential.parseCreationOptionsFromJSON(options);
    const credential = await navigator.credentials.create({ publicKey });
    return post(`${location.pathname}/finish`, { credential: credential.toJSON() });
  },

  async "sign-in"() {
    const { options } = await post("/sign-in/begin");
    await post("/sign-in/finish", { credential: await assert(options) });
  },

  async decide(form, button) {
    const { proposal, fingerprint, assessment, reviewer } = form.dataset;
    const asked = { decision: button.value, items: [{ proposal, fingerprint, assessment }], comment: form.elements.comment.value };
    if (asked.decision === "request_changes" && !asked.comment.trim()) {
      form.elements.comment.focus();
      throw new Error("Say in the comment what should change. The agent will read it.");
    }
    const { statement, options } = await post("/sign/begin", asked);
    await checkStatement(statement, options, asked, reviewer);
    await post("/sign/finish", { statement, credential: await assert(options) });
  },
};

const WORDS = {
  NotAllowedError: "The passkey prompt was closed, timed out or found no passkey, so nothing was signed. You can try again.",
  InvalidStateError: "This device already holds a passkey of yours. Sign in with it, or use another device.",
  SecurityError: "Passkeys do not work at this address. Open the console at the address in your invitation.",
};

// A comment that was typed on a page that turned out to be stale.
const comment = document.querySelector("[data-ceremony] [name=comment]");
if (comment) comment.value ||= sessionStorage.getItem(location.pathname) ?? "";
sessionStorage.removeItem(location.pathname);

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.ceremony) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  const trouble = form.querySelector("[data-trouble]");
  trouble.hidden = true;
  form.ariaBusy = "true";
  try {
    if (!window.PublicKeyCredential?.parseRequestOptionsFromJSON) {
      throw new Error("This browser cannot use passkeys here. Use a current Chrome, Edge, Firefox or Safari.");
    }
    const answer = await ceremonies[form.dataset.ceremony](form, event.submitter);
    location.assign(answer?.onward ?? form.dataset.onward);
  } catch (error) {
    if (error.code === "stale") {
      sessionStorage.setItem(location.pathname, form.elements.comment.value);
      location.assign(`${location.pathname}?seen=${form.dataset.revision}`);
    } else if (error.code === "too_late" || error.code === "already_signed") {
      location.assign(`${location.pathname}?late=1`);
    } else if (error.code === "signed_out") {
      location.assign(`/sign-in?next=${encodeURIComponent(location.pathname)}`);
    } else {
      trouble.textContent = WORDS[error.name] ?? error.message;
      trouble.hidden = false;
    }
  } finally {
    form.ariaBusy = "false";
  }
});
