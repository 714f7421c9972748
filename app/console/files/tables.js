// Tables, and listings that the service gives a page at a time.

import { get } from "./api.js";
import { Status, button, confirmed, empty, field, fill, h, valuesOf } from "./dom.js";

/** `columns` maps each title to a function of an item. A phone shows each row as a block. */
export function table(columns, items) {
  const titles = Object.keys(columns).map((title) => h("th", { scope: "col" }, title));
  const rows = items.map((item) => row(columns, item));
  return h("div.scroll", h("table", h("thead", h("tr", titles)), h("tbody", rows)));
}

const row = (columns, item) =>
  h("tr", Object.entries(columns).map(([title, cell]) =>
    h("td", { "data-title": title }, h("div", cell(item)))));

/** Filters that take effect as they change. `controls` maps each label to its control. */
export function filters(controls, onchange) {
  const fields = Object.entries(controls).map(([label, control]) => field(label, control));
  const element = h("form.fields", { role: "search" }, fields);
  let applied = "";
  const apply = () => {
    const query = Object.fromEntries(valuesOf(element));
    // A date is a day where the reader is, and "until" includes its day.
    if (query.since) query.since = new Date(`${query.since}T00:00`).toJSON();
    if (query.until) query.until = new Date(`${query.until}T23:59:59.999`).toJSON();
    if (applied !== (applied = JSON.stringify(query))) onchange(query);
  };
  element.addEventListener("change", apply);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    apply();
  });
  return element;
}

/** A region that shows the answer to its latest question only. */
export class Panel {
  element = h("div.stack");
  #latest = 0;

  async show(build) {
    const turn = ++this.#latest;
    if (!this.element.firstChild) fill(this.element, h("p.message.busy", "Loading…"));
    const content = await build().catch((error) =>
      h("p.message.bad", { role: "alert" }, error.message, " ", button("Try again", () => this.show(build))));
    if (turn === this.#latest) fill(this.element, content);
  }
}

export class Listing {
  status = new Status();
  #panel = new Panel();
  #query = {};
  element = h("div.stack", { tabindex: -1 }, this.status.element, this.#panel.element);

  constructor(target, columns, whenEmpty) {
    Object.assign(this, { target, columns, whenEmpty });
    this.load();
  }

  load(query = this.#query) {
    this.#query = query;
    return this.#panel.show(async () => {
      const page = await get(this.target, query);
      if (page.items.length) return this.#table(page, query);
      return empty(Object.keys(query).length ? "Nothing matches the filters." : this.whenEmpty);
    });
  }

  #table({ items, next_cursor: cursor }, query) {
    const shown = table(this.columns, items);
    const more = button("Show more", () =>
      this.status.run("Loading", async () => {
        const page = await get(this.target, { ...query, cursor });
        shown.querySelector("tbody").append(...page.items.map((item) => row(this.columns, item)));
        cursor = page.next_cursor;
        if (!cursor) more.remove();
      }));
    return [shown, cursor && more];
  }

  /** A row's button that changes something, after a `warning` if it cannot be undone. */
  action(verb, subject, work, warning) {
    const act = async () => {
      if (warning && !(await confirmed(`${verb} ${subject}?`, warning, verb))) return;
      await this.status.run("Working", async () => {
        await work();
        await this.load();
        this.element.focus({ preventScroll: true }); // the button has gone with its row
      });
      this.status.element.firstChild?.scrollIntoView({ block: "nearest" });
    };
    return button(verb, act, warning ? "small.risky" : "small", { "aria-label": `${verb} ${subject}` });
  }
}
