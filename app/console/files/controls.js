// Buttons, fields, forms and dialogs. One press is one action, however it is made.

import { fill, h } from "./dom.js";

// A quick service has answered before the second click of a double click, or a held key's repeat.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());

/** Ignores presses while the work runs. Unlike a disabled control, this one keeps the focus. */
async function runOnce(control, work) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  try {
    await work();
  } finally {
    control.ariaBusy = null;
  }
}

export function button(label, onclick, kind = "secondary", attributes = {}) {
  const element = h(`button.${kind}`, { type: "button", ...attributes }, label);
  element.onclick = () => runOnce(element, onclick);
  return element;
}

export const submit = (label, kind = "primary") => h(`button.${kind}`, label);

export const field = (label, control) => h("label.field", h("span", label), control);

export const input = (name, attributes = {}) =>
  h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

export const checkbox = (label, name, value, checked = false) =>
  h("label.check", h("input", { type: "checkbox", name, value, checked }), h("span", label));

export const group = (legend, ...controls) => h("fieldset", h("legend", legend), controls);

/** Each choice is a value, or a pair of a value and its label. */
const options = (choices) =>
  choices.map((choice) => [choice].flat()).map(([value, label]) => h("option", { value }, label ?? value));

export const select = (name, choices) => h("select", { name }, options(choices));

/** Gives a select new choices, and keeps `wanted` if it is among them. */
export function offer(control, choices, wanted = control.value) {
  const before = control.value;
  fill(control, options(choices));
  control.value = wanted;
  if (control.selectedIndex < 0) control.selectedIndex = 0;
  if (control.value !== before) control.dispatchEvent(new Event("input", { bubbles: true }));
}

export function filePicker(label, onchoose, attributes = {}) {
  const picker = h("input.unseen", { type: "file", ...attributes });
  picker.oninput = (event) => event.stopPropagation(); // it is no field of its form
  picker.onchange = () => {
    if (picker.files.length) onchoose([...picker.files]);
    picker.value = "";
  };
  return h("label.button.small", label, picker);
}

/** Fields that fold away. The summary names those that are set, so none applies unseen. */
export function foldedOptions(...fields) {
  const summary = h("summary", "Options");
  const element = h("details", summary, h("div.fields", fields));
  element.oninput = () => {
    const set = [...element.querySelectorAll("input, select")].flatMap((control) => {
      const label = control.labels[0].firstChild.textContent || control.labels[0].textContent;
      if (control.type === "checkbox") return control.checked ? [label] : [];
      return control.value ? [`${label}: ${control.selectedOptions?.[0].text ?? control.value}`] : [];
    });
    summary.textContent = set.length ? `Options (${set.join("; ")})` : "Options";
  };
  return element;
}

/** A form whose `onsubmit` gets the filled-in fields as FormData. */
export function form(onsubmit, ...children) {
  const element = h("form", children);
  element.onsubmit = (event) => {
    event.preventDefault();
    runOnce(element, () => onsubmit(valuesOf(element)));
  };
  // A browser cannot point at a faulty field that is folded away.
  element.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  return element;
}

/** Trimmed, since a pasted name often brings a space along. */
export function valuesOf(element) {
  const values = new FormData();
  for (const [name, given] of new FormData(element)) {
    const value = given instanceof File ? given.name && given : given.trim();
    if (value) values.append(name, value);
  }
  return values;
}

/** Gives the values of `fields` as FormData, or null if the reader cancels. */
export function confirmed(question, consequence, verb, { fields = [], kind = "destructive" } = {}) {
  const { promise, resolve } = Promise.withResolvers();
  const close = (answer) => {
    dialog.close();
    dialog.remove();
    resolve(answer);
  };
  const cancel = button("Cancel", () => close(null), "secondary", { autofocus: !fields.length });
  const dialog = h(
    "dialog",
    { "aria-labelledby": "question", onclose: () => close(null) },
    h("h2", { id: "question" }, h("span", question)),
    form(close, h("p", consequence), fields, h("div.actions", cancel, submit(verb, kind))),
  );
  document.body.append(dialog);
  dialog.showModal();
  return promise;
}

/** Calls `work` once calls to the result have paused. */
export function debounced(work, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
}
