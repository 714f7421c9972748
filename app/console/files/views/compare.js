// One recording in a chosen noise, through every enhancer and scorer.

import { call, withFields } from "../api.js";
import { Claim, channelField, latest } from "../claim.js";
import { field, form, input, offer, select, submit } from "../controls.js";
import { NAMES, card, empty, fill, h, heading, reveal } from "../dom.js";
import * as format from "../format.js";
import { noiseChoices } from "../lookups.js";
import { decode, hush, playButton, spectrogram } from "../sound.js";
import { Status } from "../status.js";
import { table } from "../tables.js";
import { Take } from "../take.js";
import { decisionBadge, gauge, reasonOf } from "../verdict.js";

// Loud enough that enhancement matters, and mild enough that the owner is accepted with it.
const FIRST_NOISE = "white";
const FIRST_SNR = 10;
const ENHANCERS = [...new Set(["none", ...Object.keys(NAMES.enhancers)])];

/** Gives a function that gives the view, at each visit. */
export function compare() {
  const status = new Status();
  const claim = new Claim();
  const results = h("div.stack");
  const clear = () => {
    status.clear();
    fill(results, empty("Give a new take of an enrolled passphrase, and press Compare."));
  };
  const onchange = (file) => {
    latest.recording = file;
    clear();
  };
  const take = new Take("Recording", { mayBeNoisy: true, onchange });
  const noise = select("add_noise", [FIRST_NOISE]);
  const snr = input("snr", { type: "range", min: -10, max: 30, value: FIRST_SNR, "aria-label": "SNR" });
  const shownSnr = h("span", format.decibels(snr.value));
  snr.oninput = () => fill(shownSnr, format.decibels(snr.value));

  const run = (values) =>
    status.run("Comparing", async () => {
      hush();
      if (!take.file) throw new Error("Record a take first, or choose a file.");
      const container = h("div.stack"); // any change takes it off the page, which ends the work
      fill(results, container);
      await showComparison(container, withFields(values, { ...claim.require(), file: take.file }));
    });
  const fields = form(
    run,
    h("div.fields", claim.fields, field("Noise to add", noise), field(["SNR: ", shownSnr], snr), channelField()),
    h("div.with-action", take.element, submit("Compare")),
  );
  fields.oninput = clear;
  clear();
  const view = [
    heading("Compare", "Add a noise, then see and hear what each enhancer recovers. This is no login attempt, and has no replay check."),
    card(null, fields, status.element),
    results,
  ];
  return () => {
    status.clear();
    claim.restore();
    if (latest.recording && latest.recording !== take.file) take.set(latest.recording);
    noiseChoices().then((choices) => offer(noise, [["", "None"], ...choices]), (error) => status.say("bad", error.message));
    return view;
  };
}

async function showComparison(container, body) {
  const post = (route, fields) => call("POST", `admin/${route}`, { body: fields });
  const tile = (title, about, fields) => ({
    title,
    about,
    fields: withFields(body, fields),
    scores: h("div.scores"),
    stage: h("div.stage"),
  });
  const noisy = await post("compare", body);
  const tiles = [];
  if (body.has("add_noise")) {
    tiles.push(tile("Original", "Before the noise.", { add_noise: null, enhancer: "none" }));
    tiles[0].results = (await post("compare", tiles[0].fields)).results;
  }
  for (const enhancer of ENHANCERS) {
    const results = noisy.results.filter((result) => result.enhancer === enhancer);
    tiles.push({ ...tile(enhancer, NAMES.enhancers[enhancer], { enhancer }), results });
  }

  const resultOf = ({ results }, scorer) => results.find((result) => result.scorer === scorer);
  const scorer = select("scorer", NAMES.scorers);
  scorer.onchange = () => {
    for (const each of tiles) {
      const result = resultOf(each, scorer.value);
      fill(each.scores, result ? [gauge(result), h("p", decisionBadge(result), " ", reasonOf(result))] : h("small", "Not calibrated"));
    }
  };
  scorer.onchange();
  const columns = NAMES.scorers.map((name) => [name, (each) => scoreCell(resultOf(each, name))]);
  const toolbar = h("div.toolbar", caption(body, noisy.quality), field("Scorer", scorer));
  fill(
    container,
    toolbar,
    h("div.tiles", tiles.map(({ title, about, stage, scores }) =>
      h("article.card.tile", h("h3", title), stage, scores, h("small", about)))),
    card("Every score against its threshold", table({ Enhancer: (each) => each.title, ...Object.fromEntries(columns) }, tiles)),
  );
  reveal(container);
  // One at a time, which leaves the service's other threads to logins.
  for (const { title, fields, stage } of tiles) {
    if (!container.parentNode) return;
    const audio = await post("enhance", fields);
    fill(stage, spectrogram(await decode(audio), `Spectrogram: ${title}`), playButton(audio, title));
  }
}

function caption(body, quality) {
  const mix = body.has("add_noise") && [", with ", format.name(body.get("add_noise")), ` noise at ${format.decibels(body.get("snr"))}`];
  return h(
    "div.caption",
    h("strong", format.name(body.get("file").name), " as ", format.name(body.get("speaker_id")), mix),
    h("p.note", "Phrase ", format.name(body.get("phrase_id")), `. Heard ${format.quality(quality)}. Pictures span 0 to 8 kHz.`),
  );
}

const scoreCell = (result) =>
  result
    ? [
        h(`span.mark.${result.decision}`, { role: "img", "aria-label": result.decision }),
        format.score(result.score),
        h("small", ` / ${format.score(result.threshold)}`),
      ]
    : "–";
