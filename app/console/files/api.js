// Calls to the service. Paths are relative, so the console also works under a proxy's prefix.

import { inPlainWords } from "./problems.js";

const PATIENCE_SECONDS = 60;
const NO_ANSWER = "Sayso did not answer. Check that it is running, then try again.";

const unanswered = new Map(); // requests that may have been carried out, with their Idempotency-Key
let clockError = 0;

/** The key lasts as long as the tab. It is no cookie, so no other site can make use of it. */
export const storedKey = {
  read: () => JSON.parse(sessionStorage.getItem("sayso")),
  write: (record) => sessionStorage.setItem("sayso", JSON.stringify(record)),
  forget(why = "") {
    sessionStorage.removeItem("sayso");
    dispatchEvent(new CustomEvent("signed-out", { detail: why }));
  },
};

/** The service's time, in milliseconds. */
export const serverTime = () => Date.now() - clockError;

/** A template tag that escapes every value as one segment of a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** With `idempotent`, sending a form again after a lost reply gets that reply, and is no new deed. */
export async function call(method, target, options = {}) {
  const { query, body, json, key = storedKey.read()?.key, idempotent, seconds = PATIENCE_SECONDS } = options;
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  if (json) headers["Content-Type"] = "application/json";
  const signature = idempotent && signatureOf(target, body);
  if (signature) {
    if (!unanswered.has(signature)) unanswered.set(signature, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    headers["Idempotency-Key"] = unanswered.get(signature);
  }
  const url = query ? `${target}?${new URLSearchParams(query)}` : target;
  const signal = Number.isFinite(seconds) ? AbortSignal.timeout(1000 * seconds) : null;
  const { response, content } = await exchange(url, { method, headers, signal, body: json ? JSON.stringify(json) : body })
    .catch(() => {
      throw new Error(NO_ANSWER);
    });
  if (response.status < 500) unanswered.delete(signature);
  if (response.ok) return content;

  if (!content?.code) throw new Error(`A proxy answered for Sayso, with status ${response.status}. Try again.`);
  if (content.code === "invalid_key" && key === storedKey.read()?.key) {
    storedKey.forget("Your key has expired or was revoked.");
  }
  throw Object.assign(new Error(inPlainWords(content)), { code: content.code, faults: content.errors ?? [] });
}

async function exchange(url, request) {
  const response = await fetch(url, request);
  const error = Date.now() - Date.parse(response.headers.get("Date"));
  clockError = Math.abs(error) > 3000 ? error : 0; // the header is only good to a second or two
  const isJson = response.headers.get("Content-Type")?.includes("json");
  return { response, content: response.status === 204 ? null : await (isJson ? response.json() : response.blob()) };
}

const signatureOf = (target, body) =>
  JSON.stringify([target, ...body], (_, value) =>
    value instanceof File ? [value.name, value.size, value.lastModified] : value);

export const get = (target, query) => call("GET", target, { query });

/** At least `count` items of a listing, if it has so many, and the cursor of the rest. */
export async function list(target, query = {}, count = Infinity) {
  const items = [];
  let cursor = query.cursor;
  do {
    const page = await get(target, { ...query, limit: Math.min(count - items.length, 500), ...(cursor && { cursor }) });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor && items.length < count);
  return { items, cursor };
}

/** A copy of FormData with fields set, or left out where the value is null. */
export function withFields(values, changes) {
  const copy = new FormData();
  for (const [name, value] of values) if (!(name in changes)) copy.append(name, value);
  for (const [name, value] of Object.entries(changes)) {
    for (const each of [value ?? []].flat()) copy.append(name, each);
  }
  return copy;
}
