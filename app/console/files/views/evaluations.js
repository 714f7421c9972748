import { call, get, path } from "../api.js";
import { checkbox, field, foldedOptions, form, group, input, offer, select, submit, valuesOf } from "../controls.js";
import { NAMES, badge, card, h, heading, link, prose } from "../dom.js";
import * as format from "../format.js";
import { noiseChoices } from "../lookups.js";
import { inPlainWords } from "../problems.js";
import { Status } from "../status.js";
import { Listing } from "../tables.js";

const POLL_MILLISECONDS = 1000;
const TONES = { done: "good", failed: "bad", cancelled: "neutral" };
const GRIDS = [
  ["standard", "Standard: rooms, and noises at 0 and 10 dB"],
  ["paper", "The paper's: noises at 0 to 20 dB"],
  ["channels", "Microphones and codecs"],
  ["clean", "Clean only"],
];

const hasEnded = (evaluation) => evaluation.status in TONES;

export function evaluations() {
  const listing = new Listing(
    "admin/evaluations",
    {
      Name: (evaluation) => h("strong", format.name(evaluation.name)),
      Recordings: ({ source }) => (source === "enrolled" ? "enrolled speakers" : "uploaded corpus"),
      Started: (evaluation) => format.moment(evaluation.created_at),
      Progress: (evaluation) =>
        hasEnded(evaluation)
          ? [badge(evaluation.status, TONES[evaluation.status]), " ", evaluation.error && prose(inPlainWords(evaluation.error))]
          : progressBar(evaluation, () => listing.refresh()),
      Actions: (evaluation) => {
        const { id, name, report_id: report } = evaluation;
        if (!hasEnded(evaluation)) return listing.actions.button("Cancel", name, () => call("DELETE", path`admin/evaluations/${id}`));
        if (report) return link(path`#admin/reports/${report}`, "Open the report");
        return evaluation.status === "done" && h("small", "Its report was deleted.");
      },
    },
    "No evaluation has been run here.",
  );
  return [
    heading("Evaluations", "Measure methods on your own recordings, in noise. Logins go on meanwhile."),
    newEvaluation(listing),
    card(null, listing.load().element),
  ];
}

function newEvaluation(listing) {
  const status = new Status();
  const start = (body) =>
    status.run("Starting", async () => {
      await call("POST", "admin/evaluations", { body, seconds: Infinity });
      await listing.refresh();
      listing.element.querySelector("tbody tr")?.scrollIntoView({ block: "nearest" });
    });
  const choices = (name, values) => values.map((value, index) => checkbox(value, name, value, index === 0));
  const grid = select("grid", GRIDS);
  const noises = group("Or choose the noises, your site's among them");
  const dictionary = select("dictionary", [["", "auto"]]);
  noiseChoices().then((all) => {
    noises.append(...all.map(([name, label]) => checkbox(h("bdi", label), "noise", name)));
    offer(dictionary, [["", "auto"], ...all]);
  }, (error) => status.say("bad", error.message));
  const fields = form(
    start,
    h(
      "div.fields",
      field("Name (optional)", input("name")),
      field("Conditions", grid),
      field("Corpus, as a zip (optional)", input("corpus", { type: "file", accept: ".zip" })),
    ),
    h("p.note", "A corpus is folders speaker/phrase/*, or a CSV manifest with its files. Without one, the enrolled speakers' takes are used."),
    noises,
    group("Enhancers, each beside none", choices("enhancer", Object.keys(NAMES.enhancers).filter((name) => name !== "none"))),
    group("Scorers", choices("scorer", NAMES.scorers)),
    group(
      "Each condition also",
      checkbox("in a room", "room", "true"),
      checkbox("over a telephone line", "telephone", "true"),
      checkbox("with one room and device for both sides", "shared", "true"),
    ),
    foldedOptions(
      field("SNRs in dB", input("snr", { placeholder: "0, 10" })),
      field("Noise dictionary", dictionary),
      field("Also through", select("channel", [["", "No channel"], ...NAMES.channels])),
      field("Sessions to enrol from", input("sittings", { type: "number", min: 1, max: 10 })),
      field("Impostors for each take", input("impostors", { type: "number", min: 1 })),
      field("Near-miss phrases", input("near_miss")),
      field("Split", input("split")),
    ),
    h("div.actions", submit("Start")),
  );
  fields.oninput = () => {
    const values = valuesOf(fields);
    grid.disabled = values.has("noise") || values.has("snr"); // they take its place
    status.clear();
  };
  return card("New evaluation", fields, status.element);
}

/** Keeps itself current while it is on the page, and leaves the rest of its row alone. */
function progressBar(evaluation, onend) {
  const bar = h("progress", { "aria-label": `Progress of ${evaluation.name}` });
  const text = h("small");
  const show = (now) => {
    if (hasEnded(now)) return onend();
    bar.value = now.progress;
    text.textContent = ` ${now.status}, ${now.conditions_done} of ${now.conditions} conditions`;
    setTimeout(async () => {
      if (!bar.isConnected) return;
      show(await get(path`admin/evaluations/${now.id}`).catch(() => ({ ...now, status: "no answer" })));
    }, POLL_MILLISECONDS);
  };
  show(evaluation);
  return [bar, text];
}
