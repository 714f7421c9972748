// Enrol from three takes, then verify a fourth.

import { call, noiseNames, path, withFields } from "../api.js";
import { channelField, claimFields, latest } from "../claim.js";
import {
  NAMES, Status, button, card, confirmed, field, fill, form, h, heading, input, options, select,
  submit, valuesOf,
} from "../dom.js";
import * as format from "../format.js";
import { hush } from "../sound.js";
import { Take, filePicker } from "../take.js";
import { verdict } from "../verdict.js";

const FEWEST_TAKES = 3;

const step = (number, title) => [h("span.step", { "aria-hidden": "true" }, number), title];
const more = (...fields) => h("details", h("summary", "Options"), h("div.fields", fields));

/** Gives a function that gives the view, at each visit. */
export function tryIt() {
  const who = form(() => {}, h("div.fields", claimFields()));
  const claimed = (values, changes) =>
    withFields(values, { ...Object.fromEntries(valuesOf(who)), ...changes });
  const noise = select("noise", [["", "auto"]]);
  const view = [
    heading("Try it", "Choose a passphrase of three words or more, in any language, and say it anew for each take."),
    who,
    h("div.columns", enrolment(claimed), verification(claimed, noise)),
  ];
  const offerNoises = async () => {
    const names = await noiseNames();
    const chosen = noise.value;
    fill(noise, options([["", "auto"], ...names]));
    if (names.includes(chosen)) noise.value = chosen;
  };
  return () => {
    offerNoises().catch(() => {}); // "auto" serves without the list
    return view;
  };
}

function enrolment(claimed) {
  const status = new Status();
  const takes = [];
  const list = h("div.takes");
  const add = () => {
    takes.push(new Take(`Take ${takes.length + 1}`, { onchange: () => status.clear() }));
    list.append(takes.at(-1).element);
  };
  const choose = (files) => {
    while (takes.length < files.length) add();
    for (const extra of takes.splice(Math.max(files.length, FEWEST_TAKES))) extra.element.remove();
    files.forEach((file, index) => takes[index].set(file));
  };
  while (takes.length < FEWEST_TAKES) add();

  async function send(body) {
    try {
      return await call("POST", "enroll", { body });
    } catch (error) {
      const blamed = /^Take (\d+)/.exec(error.message);
      if (blamed) takes[blamed[1] - 1].say("bad", "Refused. Record this take again.");
      if (error.code !== "already_enrolled") throw error;
    }
    const question = `Replace the enrolment of ${body.get("speaker_id")}?`;
    const agreed = await confirmed(question, "The old takes will no longer verify anyone.", "Replace");
    return agreed && send(withFields(body, { replace: true }));
  }

  const enrol = (values) =>
    status.run("Enrolling", async () => {
      hush();
      const missing = takes.find((take) => !take.file);
      if (missing) throw new Error(`${missing.title} is missing. Record it, or choose a file.`);
      const made = await send(claimed(values, { files: takes.map((take) => take.file) }));
      if (!made) return;
      made.takes.forEach((heard, index) => takes[index].say("good", `${format.quality(heard)}.`));
      status.say("good", "Enrolled ", format.name(made.speaker_id), ". Now verify with a new take.");
    });

  return card(
    step(1, "Enrol"),
    form(
      enrol,
      list,
      more(field("Consent, as it was given", input("consent")), channelField()),
      h("div.actions", submit("Enrol"), filePicker("Choose three files…", choose, { multiple: true })),
    ),
    status.element,
  );
}

function verification(claimed, noise) {
  const status = new Status();
  const result = h("div.stack", { "aria-live": "polite" });
  const onchange = (file) => {
    latest.recording = file;
    fill(result);
  };
  const take = new Take("New take", { mayBeNoisy: true, onchange });

  const unlock = (speaker) =>
    status.run("Unlocking", async () => {
      await call("DELETE", path`speakers/${speaker}/lock`);
      fill(result);
      status.say("good", "Unlocked.");
    });
  const verify = (values) =>
    status.run("Verifying", async () => {
      hush();
      fill(result);
      if (!take.file) throw new Error("Record a new take first, or choose a file.");
      const body = claimed(values, { file: take.file });
      const reply = await call("POST", "verify", { body }).catch((error) => {
        if (error.code === "locked_out") fill(result, button("Unlock now", () => unlock(body.get("speaker_id"))));
        throw error;
      });
      fill(result, verdict(reply), h("a", { href: "#compare" }, "See what noise does to this take →"));
    });

  return card(
    step(2, "Verify"),
    form(
      verify,
      take.element,
      more(
        field("Enhancer", select("enhancer", [["", "Default"], ...NAMES.enhancers])),
        field("Scorer", select("scorer", [["", "Default"], ...NAMES.scorers])),
        field("Noise dictionary", noise),
        channelField(),
      ),
      h("div.actions", submit("Verify")),
    ),
    status.element,
    result,
  );
}
