// Tables, and listings that the service gives a page at a time.

import { readAddress, remember } from "./address.js";
import { list } from "./api.js";
import { button, confirmed, debounced, field, input, valuesOf } from "./controls.js";
import { empty, h } from "./dom.js";
import * as format from "./format.js";
import { Panel, Status } from "./status.js";

const PAGE_ROWS = 50;
const TYPING_PAUSE_MILLISECONDS = 250;

/** `columns` maps each title to a function of an item. A phone shows each row as a block. */
export function table(columns, items) {
  const titles = Object.keys(columns).map((title) => h("th", { scope: "col" }, title));
  const rows = items.map((item, index) => row(columns, item, index));
  return h("div.scroll", h("table", h("thead", h("tr", titles)), h("tbody", rows)));
}

const row = (columns, item, index) =>
  h("tr", Object.entries(columns).map(([title, cell]) =>
    h("td", { "data-title": title }, h("div", cell(item, index)))));

export const dateRange = () => ({ From: input("since", { type: "date" }), To: input("until", { type: "date" }) });

/**
 * Filters that start from the address, are kept in it, and take effect as one types.
 * `controls` maps each label to its control. `onchange` gets the query, at once and at each change.
 */
export function filters(controls, onchange) {
  const fields = Object.entries(controls).map(([label, control]) => field(label, control));
  const element = h("form.fields", { role: "search" }, fields);
  for (const control of element.elements) control.value = readAddress().query[control.name] ?? "";
  let applied;
  const apply = () => {
    const query = Object.fromEntries(valuesOf(element));
    // A date is a day where the reader is, and "until" includes its day.
    if (query.since) query.since = new Date(`${query.since}T00:00`).toJSON();
    if (query.until) query.until = new Date(`${query.until}T23:59:59.999`).toJSON();
    if (applied !== (applied = JSON.stringify(query))) onchange(query);
  };
  const applySoon = debounced(apply, TYPING_PAUSE_MILLISECONDS);
  element.oninput = () => {
    remember(Object.fromEntries(valuesOf(element)));
    applySoon();
  };
  element.onsubmit = (event) => {
    event.preventDefault();
    apply();
  };
  apply();
  return element;
}

/**
 * Makes buttons that change something. `refresh` follows a failure too, since its usual cause is
 * that the screen is out of date.
 */
export class Actions {
  status = new Status();

  constructor(refresh) {
    this.refresh = refresh;
    this.status.element.classList.add("sticky");
  }

  /** `subject` is a user's name for the thing. With a `warning`, `work` gets the dialog's values. */
  button(verb, subject, work, { label = verb, warning, fields = () => [], risky = Boolean(warning) } = {}) {
    const act = async () => {
      const dialog = { fields: fields(), kind: risky ? "destructive" : "primary" };
      const values = warning && (await confirmed([verb, " ", format.name(subject), "?"], warning, label, dialog));
      if (values !== null) await this.run("Working", () => work(values));
    };
    return button(label, act, risky ? "small.risky" : "small", { "aria-label": `${verb} ${subject}` });
  }

  run(doing, work) {
    return this.status.run(doing, () => work().finally(this.refresh));
  }
}

export class Listing {
  actions = new Actions(() => this.refresh());
  #panel = new Panel();
  #filters = {};
  #rows = PAGE_ROWS;
  element = h("div.stack", this.actions.status.element, this.#panel.element);

  /** `resolve` turns the filters into the query, or into an element to show in place of rows. */
  constructor(target, columns, whenEmpty, resolve = async (query) => query) {
    Object.assign(this, { target, columns, whenEmpty, resolve });
  }

  load(filters = {}) {
    this.#filters = filters;
    this.#rows = PAGE_ROWS;
    this.actions.status.clear();
    this.refresh();
    return this;
  }

  /** Reads as many rows as are shown, so that the reader keeps their place. */
  refresh() {
    return this.#panel.show(async () => {
      const query = await this.resolve(this.#filters);
      if (query instanceof Element) return query;
      const page = await list(this.target, query, this.#rows);
      if (page.items.length) return this.#table(page, query);
      return empty(Object.keys(this.#filters).length ? "Nothing matches the filters." : this.whenEmpty);
    });
  }

  #table({ items, cursor }, query) {
    const shown = table(this.columns, items);
    const body = shown.querySelector("tbody");
    const more = button("Show more", () =>
      this.actions.status.run("Loading", async () => {
        const page = await list(this.target, { ...query, cursor }, PAGE_ROWS);
        const added = page.items.map((item) => row(this.columns, item));
        body.append(...added);
        this.#rows += PAGE_ROWS;
        cursor = page.cursor;
        added[0]?.setAttribute("tabindex", -1);
        added[0]?.focus({ preventScroll: true });
        if (!cursor) more.remove();
      }));
    return [shown, cursor && more];
  }
}
