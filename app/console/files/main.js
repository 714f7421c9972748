// Signs in, and shows the view that the address's fragment names.

import { call, path, session } from "./api.js";
import { latest } from "./claim.js";
import { fill, h } from "./dom.js";
import { hush } from "./sound.js";
import { attempts } from "./views/attempts.js";
import { audit } from "./views/audit.js";
import { compare } from "./views/compare.js";
import { errorRates } from "./views/error-rates.js";
import { evaluations } from "./views/evaluations.js";
import { keys } from "./views/keys.js";
import { noises } from "./views/noises.js";
import { reports } from "./views/reports.js";
import { signIn } from "./views/sign-in.js";
import { speakers } from "./views/speakers.js";
import { tryIt } from "./views/try.js";

const ADMIN_PAGES = new Map([
  ["speakers", ["Speakers", speakers]],
  ["attempts", ["Attempts", attempts]],
  ["eer", ["Live EER", errorRates]],
  ["evaluations", ["Evaluations", evaluations]],
  ["reports", ["Reports", reports]],
  ["noises", ["Noises", noises]],
  ["keys", ["Keys", keys]],
  ["audit", ["Audit", audit]],
]);

const main = document.querySelector("main");
const sections = document.querySelector("#sections");
const signOut = document.querySelector("#sign-out");
let kept = {}; // these views hold recordings, which a look at another page must not lose

function administer(page, id) {
  const current = ADMIN_PAGES.has(page) ? page : "speakers";
  const links = [...ADMIN_PAGES].map(([name, [title]]) =>
    h("a", { href: `#admin/${name}`, "aria-current": name === current && "page" }, title));
  const [, view] = ADMIN_PAGES.get(current);
  return [h("nav.tabs", { "aria-label": "Administer" }, links), view(id)];
}

function show(notice) {
  hush();
  const signedIn = Boolean(session.read());
  sections.hidden = signOut.hidden = !signedIn;
  const [asked, ...rest] = location.hash.slice(1).split("/");
  const section = ["compare", "admin"].includes(asked) ? asked : "try";
  for (const link of sections.children) link.ariaCurrent = link.hash === `#${section}` ? "page" : null;

  if (!signedIn) fill(main, signIn(notice, route));
  else if (section === "admin") fill(main, administer(...rest));
  else fill(main, (kept[section] ??= { try: tryIt, compare }[section]())());
  document.title = `${main.querySelector("h1").textContent} · Sayso`;
}

async function route() {
  const token = new URLSearchParams(location.hash.slice(1)).get("sign-in");
  if (!token) return show();
  history.replaceState(null, "", "#try");
  try {
    const made = await call("POST", "console/sign-in", { json: { token } });
    session.begin(made.key, made.id);
    show();
  } catch (error) {
    show(error.message);
  }
}

signOut.onclick = async () => {
  const { id } = session.read();
  const revoked = id ? call("DELETE", path`admin/keys/${id}`) : Promise.resolve();
  const fault = await revoked.then(() => "", (error) => `The key could not be revoked. ${error.message}`);
  session.end(fault);
};
addEventListener("signed-out", ({ detail }) => {
  kept = {};
  latest.recording = null;
  show(detail);
});
addEventListener("hashchange", async () => {
  await route();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
route();
