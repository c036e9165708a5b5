// Keeps the list up to date without moving what is about to be clicked, and remembers what is selected.

const list = document.getElementById("list");
const selection = document.getElementById("selection");
const offline = document.getElementById("offline");
const boxes = () => [...list.querySelectorAll("li:not(.gone) .pick input")];

// What is selected lasts from page to page. Each pick names a proposal as it then was, so a revised one loses its tick.
const stored = `selection ${selection?.dataset.person}`;
const picked = new Map(JSON.parse(sessionStorage.getItem(stored))); // each pick, and its action

function pick(box, on) {
  for (const earlier of picked.keys()) if (earlier.startsWith(box.value.slice(0, 32))) picked.delete(earlier);
  if (on && picked.size < selection.dataset.most) picked.set(box.value, box.dataset.action);
}

// Select all keeps to one action: one that is selected already, or else that of the first row that it may tick.
function boxesForSelectAll() {
  const actions = new Set(picked.values());
  const plain = boxes().filter(({ dataset }) => !("byHand" in dataset) && (!actions.size || actions.has(dataset.action)));
  return plain.filter((box) => box.dataset.action === plain[0].dataset.action);
}

function showSelectAll(label) {
  const plain = boxesForSelectAll();
  label.control.checked = plain.length > 0 && plain.every((box) => box.checked);
  label.querySelector("[data-name]").textContent = plain[0]?.dataset.kind;
  label.querySelector("[data-some]").hidden = !plain.length;
  label.querySelector("[data-none]").hidden = plain.length > 0;
}

function showPicks() {
  if (!selection) return;
  for (const box of boxes()) pick(box, (box.checked = picked.has(box.value)));
  list.querySelectorAll("label.all").forEach(showSelectAll);
  selection.hidden = !picked.size;
  selection.querySelector("[data-count]").textContent = picked.size;
  const field = (value) => Object.assign(document.createElement("input"), { type: "hidden", name: "pick", value });
  selection.querySelector("[data-picks]").replaceChildren(...[...picked.keys()].map(field));
  sessionStorage.setItem(stored, JSON.stringify([...picked]));
}

list.addEventListener("change", ({ target }) => {
  const on = target.checked;
  if (target.id !== "all") pick(target, on);
  else for (const box of on ? boxesForSelectAll() : boxes()) pick(box, on);
  showPicks();
});
selection?.addEventListener("reset", () => {
  picked.clear();
  showPicks();
});

// What was decided or revised since it was selected may be on any page of the list, so the server is asked.
async function dropSettledPicks() {
  const asked = [...picked.keys()];
  if (!selection || !asked.length) return;
  const query = new URLSearchParams(asked.map((value) => ["pick", value]));
  const response = await fetch(`${selection.dataset.check}?${query}`, { headers: { "HX-Request": "true" } }).catch(() => null);
  if (response?.headers.get("Content-Type") !== "application/json") return;
  const { open } = await response.json();
  for (const value of asked) if (!open.includes(value)) picked.delete(value);
  showPicks();
}

showPicks();
dropSettledPicks();

// While a row may be aimed at, none moves: one that has left is dimmed, and one that is new goes at the end.
function merge(fresh) {
  const rows = new Map([...fresh.querySelectorAll(".rows > li")].map((row) => [row.id, row]));
  const sameness = (row) => row.querySelector(".what").textContent + row.querySelector(".pick input")?.value;
  for (const row of list.querySelectorAll(".rows > li")) {
    const now = rows.get(row.id);
    row.classList.toggle("gone", !now || sameness(now) !== sameness(row));
    for (const part of now ? [".why", ".state"] : []) row.querySelector(part).replaceWith(now.querySelector(part));
    row.querySelector(".pick input")?.toggleAttribute("data-by-hand", !now || Boolean(now.querySelector("[data-by-hand]")));
    rows.delete(row.id);
  }
  if (!list.querySelector(".next-page")) list.querySelector(".rows").append(...rows.values());
}

function replace(fresh) {
  const focused = list.contains(document.activeElement) && document.activeElement;
  const place = focused && (focused.closest("li") ? `#${focused.closest("li").id} ${focused.localName}` : focused.id ? `#${focused.id}` : ".next-page a");
  if (place && !fresh.querySelector(place)) return merge(fresh);
  list.replaceChildren(fresh);
  if (place) list.querySelector(place).focus({ preventScroll: true });
}

let shownHtml;
let shownVersion;
let touchedAt = -Infinity;
document.addEventListener("touchstart", (event) => (touchedAt = event.timeStamp), { passive: true });

list.addEventListener("htmx:configRequest", ({ detail }) => {
  if (shownHtml) detail.headers["Live-Version"] = shownVersion;
});

list.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
  offline.hidden = xhr.status === 200 || xhr.status === 204;
  if (xhr.status === 200) shownVersion = xhr.getResponseHeader("Live-Version");
  if (xhr.status === 200) dropSettledPicks();
  if (xhr.status !== 200 || xhr.getResponseHeader("HX-Redirect") || xhr.responseText === shownHtml) return;
  const fresh = Object.assign(document.createElement("template"), { innerHTML: xhr.responseText }).content;
  const isPointedAt = matchMedia("(hover: hover)").matches ? list.matches(":hover") : performance.now() - touchedAt < 10_000;
  const isHeld = isPointedAt && list.querySelector(".rows");
  shownHtml = isHeld ? null : xhr.responseText;
  (isHeld ? merge : replace)(fresh);
  showPicks();
  document.dispatchEvent(new Event("list:changed"));
});
