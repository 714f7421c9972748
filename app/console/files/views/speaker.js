// One speaker, as a help desk needs them: the lock, each try and why it failed, and the takes.

import { addressOf } from "../address.js";
import { call, get, path, withFields } from "../api.js";
import { button, confirmed, field, filePicker, input } from "../controls.js";
import { badge, card, download, empty, h, heading, link } from "../dom.js";
import * as format from "../format.js";
import { lockBadge, lockNotice, unlockButton } from "../lock.js";
import { scoreHistory } from "../score-history.js";
import { may } from "../session.js";
import { Panel } from "../status.js";
import { Actions, table } from "../tables.js";
import { decisionBadge, explanation } from "../verdict.js";
import { phraseCell, scoreCell } from "./attempts.js";
import { whyRefused } from "./refusals.js";

const PLOTTED_ATTEMPTS = 100;
const LISTED_ATTEMPTS = 20;

export function exportAndErase(actions, id) {
  const save = () =>
    actions.status.run("Exporting", async () =>
      download(await call("GET", path`speakers/${id}/export`, { seconds: Infinity }), `${id}.zip`));
  const erase = async () => {
    await call("DELETE", path`speakers/${id}`);
    actions.status.say("good", "Erased ", format.name(id), ".");
  };
  return may("manage") && [
    button("Export", save, "small", { "aria-label": `Export ${id}` }),
    actions.button("Erase", id, erase, { warning: "Their recordings and voiceprints go for good, and their attempts lose their name." }),
  ];
}

export function speakerPage(id) {
  const panel = new Panel();
  const actions = new Actions(() => panel.show(() => sections(actions, id)));
  actions.refresh();
  return [
    heading(format.name(id), link("#admin/speakers", "← All speakers")),
    h("div.stack", actions.status.element, panel.element),
  ];
}

async function sections(actions, id) {
  const speaker = await get(path`speakers/${id}`).catch((error) => {
    if (error.code !== "not_enrolled") throw error;
  });
  if (!speaker) return empty("Nobody with this id is enrolled.");
  return [
    lockNotice(actions, id, speaker.lock),
    overview(actions, speaker),
    may("support") && (await tries(id)),
    speaker.phrases.map((phrase) => phraseCard(actions, id, phrase)),
    consentCard(actions, speaker),
  ];
}

function overview(actions, { speaker_id: id, lock, created_at: enrolled, last_used_at: used }) {
  const suspend = (values) => call("PUT", path`speakers/${id}/lock`, { json: Object.fromEntries(values) });
  const triesLeft = !lock.locked && lock.attempts_remaining != null && ` Tries left: ${lock.attempts_remaining}.`;
  return card(
    null,
    h(
      "div.toolbar",
      h("p", lockBadge(lock), h("small", " Enrolled ", format.moment(enrolled), "; last used ", format.moment(used), ".", triesLeft)),
      h(
        "div.actions",
        !lock.locked && unlockButton(actions, id, lock),
        !lock.suspended && actions.button("Suspend", id, suspend, {
          warning: "Every login is refused until someone unlocks them.",
          fields: () => [field("Reason", input("reason", { required: true }))],
        }),
        may("admin") && link(addressOf("try", { speaker_id: id }), "Try a login"),
        exportAndErase(actions, id),
      ),
    ),
  );
}

async function tries(id) {
  const [attempts, refusals] = await Promise.all([
    get("admin/attempts", { speaker_id: id, limit: PLOTTED_ATTEMPTS }),
    get("admin/refusals", { speaker_id: id, limit: LISTED_ATTEMPTS }),
  ]);
  const latest = [...attempts.items, ...refusals.items]
    .sort((one, other) => Date.parse(other.created_at) - Date.parse(one.created_at))
    .slice(0, LISTED_ATTEMPTS);
  const columns = {
    Time: (each) => [format.moment(each.created_at), " ", phraseCell(each)],
    Outcome: (each) => (each.code ? badge("Refused") : decisionBadge(each)),
    Why: (each) => (each.code ? whyRefused(each) : explanation(each)),
    Score: (each) => each.decision && scoreCell(each),
    Heard: (each) => each.quality && h("small", format.quality(each.quality), each.quality.narrowband && ", by telephone"),
  };
  if (!latest.length) return empty("They have not tried to log in yet.");
  return card(
    "Latest tries",
    scoreHistory(attempts.items),
    table(columns, latest),
    link(addressOf("admin/attempts", { speaker: id }), "All their attempts →"),
  );
}

function phraseCard(actions, id, { phrase_id: name, enrolled_at: enrolled, takes, added_takes: added }) {
  const target = path`speakers/${id}/phrases/${name}`;
  const rows = [...takes.map((quality) => ({ quality })), ...added];
  const columns = {
    Take: (take, index) => `${index + 1}, ${take.attempt_id ? "from a login" : take.added_at ? "added" : "enrolled"}`,
    Time: (take) => format.moment(take.added_at ?? enrolled),
    Speech: ({ quality }) => format.seconds(quality.speech_seconds),
    SNR: ({ quality }) => format.decibels(quality.snr_db),
    Bandwidth: ({ quality }) => [format.kilohertz(quality.bandwidth_hz), quality.narrowband && h("small", " telephone")],
  };
  const add = async ([file]) => {
    const question = ["Add ", format.name(file.name), " to the voiceprint of ", format.name(id), "?"];
    if (!(await confirmed(question, "Do so only if you know that it is their voice.", "Add", { kind: "primary" }))) return;
    await actions.run("Adding the take", () => call("POST", `${target}/takes`, { body: withFields([], { file }), idempotent: true }));
  };
  return card(
    h("span", "Passphrase ", format.name(name)),
    table(columns, rows),
    may("learn", "manage") && h(
      "div.actions",
      may("learn") && filePicker("Add a take…", add, { "aria-label": `Add a take to ${name}` }),
      added.length > 0 && actions.button("Drop the added takes of", name, () => call("DELETE", `${target}/takes`), {
        label: "Drop added takes",
        warning: "The voiceprint goes back to how it was enrolled.",
      }),
      may("manage") && actions.button("Delete", name, () => call("DELETE", target), { warning: "This passphrase's recordings go for good." }),
    ),
  );
}

function consentCard(actions, { speaker_id: id, consents }) {
  const columns = {
    Given: (consent) => format.moment(consent.given_at),
    For: (consent) => format.name(consent.phrase_id) ?? "all passphrases",
    Text: (consent) => h("bdi", consent.text),
  };
  const renew = (values) => call("POST", path`speakers/${id}/consents`, { json: Object.fromEntries(values) });
  return card(
    "Consent",
    consents.length ? table(columns, consents) : h("p.note", "None is on record."),
    may("manage") && h("div.actions", actions.button("Record the consent of", id, renew, {
      label: "Record consent",
      warning: "It is kept beside any earlier ones.",
      fields: () => [field("Consent, as it was given", input("text", { required: true }))],
      risky: false,
    })),
  );
}
