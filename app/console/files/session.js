// Signing in and out, and what the key may do.

import { call, path, storedKey } from "./api.js";

const REVOKE_SECONDS = 5;
const UNREVOKED = "sayso-unrevoked:"; // then a key's id, never its secret

/** From the service: `key_id`, `scopes`, `min_takes` and `false_accept_rates`. */
export const session = {};

export const may = (...anyOf) => ["admin", ...anyOf].some((scope) => session.scopes?.includes(scope));

export async function resumeSession(key = storedKey.read().key) {
  Object.assign(session, await call("GET", "console/session", { key }));
}

export async function signInWithKey(key) {
  await resumeSession(key);
  storedKey.write({ key });
}

/** The key of an earlier link in this tab is given up. */
export async function signInWithLink(token) {
  const { key, id } = await call("POST", "console/sign-in", { json: { token } });
  const earlier = storedKey.read();
  storedKey.write({ key, id });
  if (earlier?.id) localStorage.setItem(UNREVOKED + earlier.id, "");
}

/** Forgets the key at once. One that a link made is revoked, with retries while the tab is open. */
export async function signOut(onprogress) {
  const { key, id } = storedKey.read();
  storedKey.forget();
  if (!id) return;
  localStorage.setItem(UNREVOKED + id, "");
  onprogress("busy", "Revoking this tab's key…");
  while (!(await revoked(id, key, "invalid_key"))) {
    onprogress("warn", "Sayso did not answer, so this tab's key is not revoked yet. The tab keeps trying; if you close it, the next admin's sign-in in this browser revokes the key.");
    await new Promise((resume) => setTimeout(resume, 1000 * REVOKE_SECONDS));
  }
  onprogress("good", "Signed out. This tab's key is revoked.");
}

/** Revokes the keys that this browser gave up without the service hearing of it. */
export async function revokeLeftovers() {
  const names = Object.keys(localStorage).filter((name) => name.startsWith(UNREVOKED));
  for (const name of may("admin") ? names : []) {
    await revoked(name.slice(UNREVOKED.length), storedKey.read()?.key, "unknown_key");
  }
}

/** `codeIfDead` is the refusal which shows that the key has stopped working already. */
async function revoked(id, key, codeIfDead) {
  const error = await call("DELETE", path`admin/keys/${id}`, { key, seconds: REVOKE_SECONDS }).catch((error) => error);
  const isDead = !error || error.code === codeIfDead;
  if (isDead) localStorage.removeItem(UNREVOKED + id);
  return isDead;
}
