import { call, get, path } from "../api.js";
import {
  NAMES, Status, badge, card, checkbox, field, form, group, h, heading, input, select, submit,
} from "../dom.js";
import * as format from "../format.js";
import { Listing } from "../tables.js";

const POLL_MILLISECONDS = 1000;
const TONES = { done: "good", failed: "bad", cancelled: "neutral" };
const GRIDS = [
  ["standard", "Standard: rooms, and noises at 0 and 10 dB"],
  ["paper", "The paper's: noises at 0 to 20 dB"],
  ["clean", "Clean only"],
];

const hasEnded = (evaluation) => evaluation.status in TONES;

export function evaluations() {
  const status = new Status();
  const listing = new Listing(
    "admin/evaluations",
    {
      Name: (evaluation) => h("strong", format.name(evaluation.name)),
      Recordings: ({ source }) => (source === "enrolled" ? "enrolled speakers" : "uploaded corpus"),
      Started: (evaluation) => format.moment(evaluation.created_at),
      Progress: (evaluation) =>
        hasEnded(evaluation)
          ? [badge(evaluation.status, TONES[evaluation.status]), " ", evaluation.error?.detail]
          : progressBar(evaluation, () => listing.load()),
      Actions: (evaluation) => [
        evaluation.report_id && h("a", { href: path`#admin/reports/${evaluation.report_id}` }, "Open the report"),
        !hasEnded(evaluation) &&
          listing.action("Cancel", evaluation.name, () => call("DELETE", path`admin/evaluations/${evaluation.id}`)),
      ],
    },
    "No evaluation has been run here.",
  );
  const start = (body) =>
    status.run("Starting", async () => {
      await call("POST", "admin/evaluations", { body });
      await listing.load();
    });
  const choices = (name, values) => values.map((value, index) => checkbox(value, name, value, index === 0));
  return [
    heading("Evaluations", "Measure methods on your own recordings, in noise. Logins go on meanwhile."),
    card(
      "New evaluation",
      form(
        start,
        h(
          "div.fields",
          field("Name (optional)", input("name")),
          field("Conditions", select("grid", GRIDS)),
          field("Corpus, as a zip (optional)", input("corpus", { type: "file", accept: ".zip" })),
        ),
        h("p.note", "A corpus is folders speaker/phrase/*, or a CSV manifest with its files. Without one, the enrolled speakers' takes are used."),
        group("Enhancers, each beside none", choices("enhancer", NAMES.enhancers.filter((name) => name !== "none"))),
        group("Scorers", choices("scorer", NAMES.scorers)),
        group("Each condition also", checkbox("in a room", "room", "true"), checkbox("over a telephone line", "telephone", "true")),
        h("div.actions", submit("Start")),
      ),
      status.element,
    ),
    card(null, listing.element),
  ];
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
