// The three passkey ceremonies. A form names its own in data-ceremony, and where to post in data-begin and data-finish.

import { credentialToJSON } from "./credentials.js";
import * as paymentDialog from "./payment_dialog.js";

const words = document.getElementById("words").dataset;
const { signIn } = document.body.dataset;

class Refusal extends Error {
  constructor(problem) {
    super(problem.detail);
    this.code = problem.code;
  }
}

async function post(path, body, unanswered = words.unanswered) {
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
    throw new Error(unanswered);
  }
  if (!response.ok) throw new Refusal(answer);
  return answer;
}

// The first request changes nothing, so if it fails it is certain that nothing was done.
const begin = (form, body = {}) => post(form.dataset.begin, body, words.notBegun);

async function assert(options) {
  const publicKey = PublicKeyCredential.parseRequestOptionsFromJSON(options);
  return credentialToJSON(await navigator.credentials.get({ publicKey }));
}

// Where the browser can confirm a payment, it does. Otherwise the passkey signs as for any other decision.
async function sign(options, payment) {
  const confirmed = payment && (await paymentDialog.confirmPayment(payment, options, words.paymentIcon));
  if (confirmed) return credentialToJSON(confirmed);
  if (payment?.required) throw new Error(words.confirmationNeeded);
  return assert(options);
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
  if (!same) throw new Error(words.mismatch);
}

const ceremonies = {
  async register(form) {
    const { options } = await begin(form);
    const publicKey = PublicKeyCredential.parseCreationOptionsFromJSON(options);
    const forPayments = Boolean(form.querySelector("[data-payment-choice]:not([hidden]) :checked"));
    const credential = await navigator.credentials.create({ publicKey: forPayments ? paymentDialog.withExtension(publicKey) : publicKey });
    if (forPayments) paymentDialog.remember(credential.id);
    return post(form.dataset.finish, { credential: credentialToJSON(credential) });
  },

  async "sign-in"(form) {
    const { options } = await begin(form);
    await post(form.dataset.finish, { credential: await assert(options) });
  },

  async decide(form, button) {
    const shown = "batch" in form.dataset ? [...form.querySelectorAll("[data-proposal]")] : [form];
    const subjects = shown.map(({ dataset }) => dataset);
    // "Approve and allow similar": the permission that the page describes is proposed now, and signed together with this.
    const { offer, terms } = button.dataset;
    if (offer) subjects.push(...(await post(offer, { fingerprint: form.dataset.fingerprint, terms }, words.notBegun)).items);
    const items = subjects.map(({ proposal, fingerprint, assessment }) => ({ proposal, fingerprint, assessment }));
    // The server refuses an approval that would do anything else than what the reviewer has had time to read.
    const effects = Object.fromEntries(subjects.map((each) => [each.proposal, each.effectRead ?? each.effect]));
    const asked = { decision: button.value, items, effects, comment: form.elements.comment?.value ?? "" };
    if (asked.decision === "request_changes" && !asked.comment.trim()) {
      form.elements.comment.focus();
      throw new Error(words.commentNeeded);
    }
    const { statement, options, payment } = await begin(form, asked);
    await checkStatement(statement, options, asked, form.dataset.reviewer);
    await post(form.dataset.finish, { statement, effects, credential: await sign(options, payment) });
    if ("batch" in form.dataset) sessionStorage.removeItem(`selection ${form.dataset.reviewer}`);
  },
};

const ERROR_MESSAGES = { AbortError: words.paymentCancelled, NotAllowedError: words.cancelled, InvalidStateError: words.heldAlready, SecurityError: words.wrongAddress };

// Where a refusal is better explained by a fresh page than by a message on this one.
function redirectFor(form, code) {
  if (form.dataset.ceremony !== "decide") return code === "signed_out" && `${signIn}?ended=1&next=${encodeURIComponent(location.pathname)}`;
  const isBatch = "batch" in form.dataset;
  const picks = new URLSearchParams(location.search).getAll("pick").map((pick) => `pick=${pick}`);
  const here = (flag) => `${location.pathname}?${isBatch ? `${picks.join("&")}&refused=1` : flag}`;
  if (code === "signed_out" || code === "csrf") return `${signIn}?ended=1&next=${encodeURIComponent(here("resumed=1"))}`;
  if (code === "stale") return here(`seen=${form.dataset.revision}`);
  if (code === "effect_changed") return here("changed=1");
  if (code === "too_late" || code === "already_signed" || (isBatch && code === "cannot_approve")) return here("late=1");
}

// A comment that was typed on a page that turned out to be stale, or in a session that had ended.
const comment = document.querySelector("[data-ceremony] [name=comment]");
if (comment) comment.value ||= sessionStorage.getItem(location.pathname) ?? "";
sessionStorage.removeItem(location.pathname);

const paymentChoice = document.querySelector("[data-payment-choice]");
if (paymentChoice) paymentDialog.isAvailable().then((available) => (paymentChoice.hidden = !available));

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.ceremony) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  const errorBox = form.querySelector("[data-error]");
  errorBox.hidden = true;
  form.ariaBusy = "true";
  try {
    if (!window.PublicKeyCredential?.parseRequestOptionsFromJSON) {
      throw new Error(words.unsupported);
    }
    const answer = await ceremonies[form.dataset.ceremony](form, event.submitter);
    location.assign(answer?.onward ?? form.dataset.next);
  } catch (error) {
    const url = redirectFor(form, error.code);
    if (url) {
      sessionStorage.setItem(location.pathname, form.elements.comment?.value ?? "");
      location.assign(url);
    } else {
      errorBox.textContent = ERROR_MESSAGES[error.name] ?? error.message;
      errorBox.hidden = false;
      form.ariaBusy = "false"; // otherwise it stays busy until the next page is here
    }
  }
});
