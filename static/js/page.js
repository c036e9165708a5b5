// Shows each time in the viewer's zone, and keeps a live list still while it is being pointed at or tabbed through.

const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

function localise() {
  for (const time of document.querySelectorAll("time:not([title])")) {
    time.title = time.textContent;
    time.textContent = format.format(new Date(time.dateTime));
  }
}

localise();
document.addEventListener("htmx:afterSwap", localise);
document.addEventListener("list:changed", localise);

document.addEventListener("htmx:beforeSwap", (event) => {
  if (event.target.matches("[data-live]") && event.target.querySelector("li:hover, :focus")) event.preventDefault();
});

// A tab that no one is looking at does not poll.
document.addEventListener("htmx:beforeRequest", (event) => {
  if (document.hidden && event.target.getAttribute("hx-trigger")?.startsWith("every")) event.preventDefault();
});

// The server sends this event to a form that can be used again at once.
document.addEventListener("form:clear", ({ target }) => target.reset());
