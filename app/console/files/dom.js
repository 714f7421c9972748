// Builds elements. Strings always become text nodes, so nobody's name can become markup.

export const NAMES = JSON.parse(document.body.dataset.names);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("p.note", {title: "…", onclick}, "text", element)`; the attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const drawn = ["svg", "path", "circle", "text"].includes(tag);
  const element = drawn
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

export const button = (label, onclick, kind = "secondary", attributes = {}) =>
  h(`button.${kind}`, { type: "button", onclick, ...attributes }, label);

export const submit = (label) => h("button.primary", label);

export const field = (label, control) => h("label.field", h("span", label), control);

export const input = (name, attributes = {}) =>
  h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

export const checkbox = (label, name, value, checked = false) =>
  h("label.check", h("input", { type: "checkbox", name, value, checked }), label);

export const group = (legend, ...controls) => h("fieldset", h("legend", legend), controls);

/** Each choice is a value, or a pair of a value and its label. */
export const options = (choices) =>
  choices.map((choice) => [choice].flat()).map(([value, label]) => h("option", { value }, label ?? value));

export const select = (name, choices) => h("select", { name }, options(choices));

export const badge = (text, tone = "neutral") => h(`span.badge.${tone}`, text);

export const empty = (...children) => h("p.empty", children);

export const heading = (title, ...lead) => h("div.heading", h("h1", title), h("p", lead));

export const card = (title, ...children) => h("section.card", title && h("h2", title), children);

/** A form whose `onsubmit` gets the filled-in fields as FormData. */
export function form(onsubmit, ...children) {
  const element = h("form", children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    onsubmit(valuesOf(element));
  });
  return element;
}

export function valuesOf(element) {
  const values = new FormData();
  for (const [name, value] of new FormData(element)) {
    if (value instanceof File ? value.name : value) values.append(name, value);
  }
  return values;
}

/** A line that shows one piece of work at a time: that it runs, and how it ended. */
export class Status {
  element = h("div.status", { role: "status" });
  #running = false;

  say(tone, ...children) {
    fill(this.element, h(`p.message.${tone}`, children));
  }

  clear() {
    fill(this.element);
  }

  /** Ignores a second call while the first runs, so that a double click is one login attempt. */
  async run(doing, work) {
    if (this.#running) return;
    this.#running = true;
    this.say("busy", `${doing}…`);
    const busy = this.element.firstChild;
    try {
      await work();
      busy.remove();
    } catch (error) {
      this.say("bad", error.message);
    } finally {
      this.#running = false;
    }
  }
}

export function confirmed(question, consequence, verb) {
  const dialog = h(
    "dialog",
    { "aria-labelledby": "question" },
    h("h2", { id: "question" }, question),
    h("p", consequence),
    h(
      "div.actions",
      button("Cancel", () => dialog.close(), "secondary", { autofocus: true }),
      button(verb, () => dialog.close("yes"), "destructive"),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
