// Signs in, and shows the view that the address's fragment names.

import { readAddress } from "./address.js";
import { get, storedKey } from "./api.js";
import { forgetLatest } from "./claim.js";
import { button } from "./controls.js";
import { fill, h, prose } from "./dom.js";
import { may, resumeSession, revokeLeftovers, session, signInWithLink, signOut } from "./session.js";
import { hush } from "./sound.js";
import { attempts } from "./views/attempts.js";
import { audit } from "./views/audit.js";
import { compare } from "./views/compare.js";
import { errorRates } from "./views/error-rates.js";
import { evaluations } from "./views/evaluations.js";
import { keys } from "./views/keys.js";
import { noises } from "./views/noises.js";
import { refusals } from "./views/refusals.js";
import { reports } from "./views/reports.js";
import { signIn } from "./views/sign-in.js";
import { speakers } from "./views/speakers.js";
import { tryIt } from "./views/try.js";

/** Each page's title, its view, and the scopes other than `admin` that may use it. */
const ADMIN_PAGES = [
  ["speakers", "Speakers", speakers, "support", "manage"],
  ["attempts", "Attempts", attempts, "support"],
  ["refusals", "Refused requests", refusals, "support"],
  ["eer", "Live EER", errorRates],
  ["evaluations", "Evaluations", evaluations],
  ["reports", "Reports", reports],
  ["noises", "Noises", noises],
  ["keys", "Keys", keys],
  ["audit", "Audit", audit],
].map(([name, title, view, ...scopes]) => ({ name, title, view, scopes }));

const [main, sections, signOutButton, notice, warnings] = ["main", "#sections", "#sign-out", "#notice", "#warnings"]
  .map((selector) => document.querySelector(selector));
let kept = {}; // these views hold recordings, which a look at another page must not lose

const announce = (tone, text, ...more) => fill(notice, text && h(`p.message.${tone}`, prose(text), more));

function administer(asked, id) {
  const pages = ADMIN_PAGES.filter((page) => may(...page.scopes));
  const current = pages.find((page) => page.name === asked) ?? pages[0];
  const links = pages.map((page) => h("a", { href: `#admin/${page.name}`, "aria-current": page === current && "page" }, page.title));
  return [h("nav.tabs", { "aria-label": "Administer" }, links), current.view(id)];
}

function show() {
  hush();
  const signedIn = Boolean(storedKey.read());
  signOutButton.hidden = !signedIn;
  sections.hidden = !signedIn || !may("admin");
  const [asked, ...rest] = readAddress().parts;
  const section = asked === "admin" || !may("admin") ? "admin" : asked === "compare" ? asked : "try";
  for (const link of sections.children) link.ariaCurrent = link.hash === `#${section}` ? "page" : null;

  if (!signedIn) fill(main, signIn(route));
  else if (section === "admin") fill(main, administer(...rest));
  else fill(main, (kept[section] ??= { try: tryIt, compare }[section]())());
  document.title = `${main.querySelector("h1").textContent} · Sayso`;
  showWarnings();
}

async function showWarnings() {
  const isAdmin = () => storedKey.read() && may("admin");
  const health = isAdmin() && (await get("health").catch(() => null)); // the page reports an outage
  const texts = (isAdmin() && health?.warnings) || [];
  fill(warnings, texts.map((text) => h("p.message.warn", prose(text))));
}

function startAfresh() {
  kept = {};
  delete session.scopes;
  forgetLatest();
}

async function route() {
  announce();
  const token = new URLSearchParams(location.hash.slice(1)).get("sign-in");
  if (token) {
    history.replaceState(null, "", "#try");
    await signInWithLink(token).then(startAfresh, (error) => announce("bad", error.message));
  }
  if (storedKey.read() && !session.scopes) {
    try {
      await resumeSession();
    } catch (error) {
      if (!storedKey.read()) return; // it was refused, and the sign-in page says so
      signOutButton.hidden = false;
      fill(main);
      return announce("bad", error.message, " ", button("Try again", route, "small"));
    }
  }
  if (storedKey.read()) revokeLeftovers();
  show();
}

signOutButton.onclick = () => signOut((tone, text) => storedKey.read() || announce(tone, text));
addEventListener("signed-out", ({ detail }) => {
  hush();
  startAfresh();
  show();
  announce("bad", detail);
});
addEventListener("hashchange", async () => {
  await route();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
route();
