// Enrol from a few takes, then verify another.

import { call, get, path, withFields } from "../api.js";
import { Claim, channelField, latest } from "../claim.js";
import { checkbox, confirmed, field, foldedOptions, form, input, offer, select, submit, valuesOf } from "../controls.js";
import { NAMES, card, fill, h, heading, link, reveal } from "../dom.js";
import * as format from "../format.js";
import { lockNotice } from "../lock.js";
import { noiseChoices } from "../lookups.js";
import { session } from "../session.js";
import { hush } from "../sound.js";
import { Status } from "../status.js";
import { Actions } from "../tables.js";
import { Take } from "../take.js";
import { Takes } from "../takes.js";
import { verdict } from "../verdict.js";

const DEFAULT = ["", "Default"];

const step = (number, title) => [h("span.step", { "aria-hidden": "true" }, number), title];

/** Gives a function that gives the view, at each visit. */
export function tryIt() {
  const claim = new Claim();
  const who = form(() => {}, h("div.fields", claim.fields));
  const cards = [enrolment(claim), verification(claim)];
  who.oninput = () => cards.forEach((each) => each.onclaim());
  const view = [
    heading("Try it", "Choose a passphrase of three words or more, in any language, and say it anew for each take."),
    who,
    h("div.columns", cards.map((each) => each.element)),
  ];
  return () => {
    claim.restore();
    cards.forEach((each) => each.onvisit());
    return view;
  };
}

function enrolment(claim) {
  const status = new Status();
  const consent = input("consent");
  const options = foldedOptions(channelField());
  const takes = new Takes(status, () => withFields(valuesOf(fields), { consent: null }));
  options.onchange = () => takes.changed();

  async function send(values) {
    try {
      return await takes.enrol(values);
    } catch (error) {
      if (error.code !== "already_enrolled") throw error;
    }
    const question = ["Replace the enrolment of ", format.name(values.get("speaker_id")), "?"];
    const agreed = await confirmed(question, "The old takes will no longer verify anyone.", "Replace");
    return agreed && send(withFields(values, { replace: true }));
  }

  const enrol = (values) =>
    status.run("Enrolling", async () => {
      hush();
      const made = await send(withFields(values, claim.require()));
      if (!made) return;
      consent.value = "";
      status.say("good", "Enrolled ", format.name(made.speaker_id), made.consent && ", with consent", ". Now verify with a new take.");
    });

  const fields = form(
    enrol,
    takes.element,
    field("Consent, as this speaker gave it (optional)", consent),
    options,
    h("div.actions", submit("Enrol"), takes.controls),
  );
  return {
    element: card(step(1, "Enrol"), fields, status.element),
    onvisit: () => status.clear(),
    onclaim() {
      status.clear();
      consent.value = "";
    },
  };
}

function verification(claim) {
  const lock = h("div.stack");
  const result = h("div.stack", { "aria-live": "polite" });
  const actions = new Actions(showLock);
  const { status } = actions;
  const noise = select("noise", [["", "auto"]]);
  const clear = () => {
    status.clear();
    fill(result);
  };
  const onchange = (file) => {
    latest.recording = file;
    clear();
  };
  const take = new Take("New take", { mayBeNoisy: true, onchange });

  async function showLock() {
    const id = claim.values.speaker_id;
    const state = id && (await get(path`speakers/${id}/lock`).catch(() => null)); // they may not be enrolled yet
    if (id === claim.values.speaker_id) fill(lock, state && lockNotice(actions, id, state));
  }

  async function verify(values) {
    hush();
    status.clear();
    // Sent again, it would be a replay and cost a try.
    if (result.firstChild) return status.say("quiet", "This take has its answer. Record a new one to try again.");
    await actions.run("Verifying", async () => {
      const body = withFields(values, { ...claim.require(), file: take.file });
      if (!take.file) throw new Error("Record a new take first, or choose a file.");
      const [file, asked] = [take.file, JSON.stringify(claim.values)];
      const reply = await call("POST", "verify", { body, idempotent: true });
      const shown = verdict(reply, file);
      if (file !== take.file || asked !== JSON.stringify(claim.values)) return status.say("quiet", "The take before:", shown);
      fill(result, shown, link("#compare", "See what noise does to this take →"));
    });
    reveal(outcome);
  }

  const stricter = session.false_accept_rates.slice(1).map((rate) => [rate, format.percent(rate)]);
  const fields = form(
    verify,
    take.element,
    foldedOptions(
      field("Enhancer", select("enhancer", [DEFAULT, ...Object.keys(NAMES.enhancers)])),
      field("Scorer", select("scorer", [DEFAULT, ...NAMES.scorers])),
      field("Noise dictionary", noise),
      field("False-accept rate", select("false_accept_rate", [["", `${format.percent(session.false_accept_rates[0])}, as set`], ...stricter])),
      channelField(),
      checkbox("Learn from a clear accept", "learn", "true"),
    ),
    h("div.actions", submit("Verify")),
  );
  fields.oninput = clear;
  const outcome = h("div.stack", status.element, lock, result);
  return {
    element: card(step(2, "Verify"), fields, outcome),
    onvisit() {
      status.clear();
      showLock();
      noiseChoices().then((choices) => offer(noise, [["", "auto"], ...choices]), () => {}); // "auto" needs no list
    },
    onclaim() {
      clear();
      fill(lock);
    },
  };
}
