// Makes a date in a filter that has a zone mean that day where the viewer is, and prints a case file.

for (const field of document.querySelectorAll("input[name=zone]")) {
  field.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
}

// An address that is to be saved or shared holds only the filters that are set.
for (const form of document.querySelectorAll("form:has([name=zone]), form[data-filters]")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
    if (formData.get("by") === "proposed") formData.delete("by");
    if (!["first", "last", "day"].some((name) => formData.has(name))) formData.delete("zone");
  });
}

document.querySelector("[data-print]")?.addEventListener("click", () => print());
