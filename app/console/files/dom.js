// Builds elements. Strings always become text nodes, so nobody's name can become markup.

export const NAMES = JSON.parse(document.body.dataset.names);

const SVG_TAGS = ["svg", "path", "circle", "text", "title"];

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("p.note", {title: "…", onclick}, "text", element)`; the attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.includes(tag)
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

/** Replaces the content. Focus inside it moves to the like control, its row, or else `element`. */
export function fill(element, ...children) {
  const focused = document.activeElement;
  const hadFocus = element !== focused && element.contains(focused);
  const rowIndex = hadFocus ? [...element.querySelectorAll("tr")].indexOf(focused.closest("tr")) : -1;
  element.replaceChildren(...present(children));
  if (!hadFocus) return;
  const place = element.querySelectorAll("tr")[rowIndex] ?? element;
  const like = [...place.querySelectorAll("[aria-label]")].find((each) => each.ariaLabel === focused.ariaLabel);
  const heir = focused.isConnected ? focused : (like ?? place);
  if (heir.tabIndex < 0) heir.tabIndex = -1;
  heir.focus({ preventScroll: true });
}

/** Scrolls just enough to show it, or its top if it is taller than the window. */
export const reveal = (element) =>
  element.scrollIntoView({ block: element.offsetHeight > innerHeight ? "start" : "nearest" });

export const link = (href, ...children) => h("a", { href }, children);

export const badge = (text, tone = "neutral") => h(`span.badge.${tone}`, text);

export const empty = (...children) => h("p.empty", children);

export const heading = (title, ...lead) => h("div.heading", h("h1", title), h("p", lead));

export const card = (title, ...children) => h("section.card", title && h("h2", title), children);

export const stat = (title, value, note) => h("div.card.stat", h("span", title), h("strong", value), h("small", note));

/** Text from the service, where `backticks` mark a command. */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
