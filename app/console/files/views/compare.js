// One recording in a chosen noise, through every enhancer and scorer.

import { call, noiseNames, withFields } from "../api.js";
import { channelField, claimFields, latest } from "../claim.js";
import {
  NAMES, Status, card, empty, field, fill, form, h, heading, input, options, select, submit,
} from "../dom.js";
import * as format from "../format.js";
import { decode, hush, playButton, spectrogram } from "../sound.js";
import { table } from "../tables.js";
import { Take } from "../take.js";
import { decisionBadge, gauge, reasonOf } from "../verdict.js";

const ABOUT = {
  none: "No enhancement",
  nnsc: "The speaker's dictionary",
  nnsc_basic: "The dictionary, as published",
  ssub: "Spectral subtraction",
  wiener: "Wiener filter",
  mmse: "MMSE amplitude estimator",
  soft_ss: "Soft spectral subtraction",
  hard_ss: "Hard spectral subtraction",
};
const ENHANCERS = [...new Set(["none", ...NAMES.enhancers])];

/** Gives a function that gives the view, at each visit. */
export function compare() {
  const status = new Status();
  const take = new Take("Recording", { mayBeNoisy: true, onchange: (file) => (latest.recording = file) });
  const noise = select("add_noise", []);
  const snr = input("snr", { type: "range", min: -10, max: 30, value: 0, "aria-label": "SNR" });
  const shownSnr = h("span", format.decibels(snr.value));
  snr.oninput = () => fill(shownSnr, format.decibels(snr.value));
  const results = h("div.stack", empty("Give a new take of an enrolled passphrase, and press Compare."));

  const run = (values) =>
    status.run("Comparing", async () => {
      hush();
      if (!take.file) throw new Error("Record a take first, or choose a file.");
      await showComparison(results, withFields(values, { file: take.file }));
    });
  const view = [
    heading("Compare", "Add a noise, then see and hear what each enhancer recovers. This is no login attempt, and has no replay check."),
    card(
      null,
      form(
        run,
        h("div.fields", claimFields(), field("Noise to add", noise), field(["SNR: ", shownSnr], snr), channelField()),
        h("div.with-action", take.element, submit("Compare")),
      ),
      status.element,
    ),
    results,
  ];
  const offerNoises = async () => {
    const names = await noiseNames();
    const chosen = noise.length ? noise.value : "white";
    fill(noise, options([["", "None"], ...names]));
    if (names.includes(chosen)) noise.value = chosen;
  };
  return () => {
    if (latest.recording && latest.recording !== take.file) take.set(latest.recording);
    offerNoises().catch((error) => status.say("bad", error.message));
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
    tiles.push(tile("Original", "Before the noise", { add_noise: null, enhancer: "none" }));
    tiles[0].results = (await post("compare", tiles[0].fields)).results;
  }
  for (const enhancer of ENHANCERS) {
    const results = noisy.results.filter((result) => result.enhancer === enhancer);
    tiles.push({ ...tile(enhancer, ABOUT[enhancer], { enhancer }), results });
  }

  const resultOf = ({ results }, scorer) => results.find((result) => result.scorer === scorer);
  const scorer = select("scorer", NAMES.scorers);
  scorer.onchange = () => {
    for (const each of tiles) {
      const result = resultOf(each, scorer.value);
      fill(each.scores, gauge(result), h("p", decisionBadge(result), " ", reasonOf(result)));
    }
  };
  scorer.onchange();
  const columns = NAMES.scorers.map((name) => [name, (each) => scoreCell(resultOf(each, name))]);
  fill(
    container,
    h("div.toolbar", h("p.note", `Heard ${format.quality(noisy.quality)}. Pictures span 0 to 8 kHz.`), field("Scorer", scorer)),
    h("div.tiles", tiles.map(({ title, about, stage, scores }) =>
      h("article.card.tile", h("h3", title, h("small", about)), stage, scores))),
    card("Every score against its threshold", table({ Enhancer: (each) => each.title, ...Object.fromEntries(columns) }, tiles)),
  );
  // One at a time, which leaves the service's other threads to logins.
  for (const { title, fields, stage } of tiles) {
    const audio = await post("enhance", fields);
    fill(stage, spectrogram(await decode(audio), `Spectrogram: ${title}`), playButton(audio, title));
  }
}

const scoreCell = ({ decision, score, threshold }) => [
  h(`span.mark.${decision}`, { role: "img", "aria-label": decision }),
  format.score(score),
  h("small", ` / ${format.score(threshold)}`),
];
