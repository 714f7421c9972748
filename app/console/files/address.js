// The address's fragment holds the page, the speaker and the filters, so a reload keeps them.

/** `#admin/attempts?decision=reject` gives its parts and its query. */
export function readAddress() {
  const [, page, query] = /^#?([^?]*)\??(.*)$/s.exec(location.hash);
  return { page, parts: page.split("/"), query: Object.fromEntries(new URLSearchParams(query)) };
}

export function addressOf(page, query = {}) {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return `#${page}${text && "?"}${text}`;
}

/** Changes the address in place, with no new step for Back. */
export const remember = (query) => history.replaceState(null, "", addressOf(readAddress().page, query));
