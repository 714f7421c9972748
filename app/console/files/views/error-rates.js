import { get } from "../api.js";
import { button, select } from "../controls.js";
import { NAMES, card, download, empty, h, heading, link, prose, stat } from "../dom.js";
import * as format from "../format.js";
import { keyNames } from "../lookups.js";
import { detCurve, stricterCosts } from "../rates.js";
import { Panel, Status } from "../status.js";
import { dateRange, filters, table } from "../tables.js";

const TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const FIGURES = {
  Genuine: (part) => part.genuine,
  Impostor: (part) => part.impostor,
  "Owners accepted": (part) => format.complement(part.false_reject_rate),
  "Impostors accepted": (part) => format.percent(part.false_accept_rate),
  EER: (part) => (part.eer == null ? h("small", "too few") : format.percent(part.eer)),
  "95% interval": (part) => format.interval(part.eer_interval),
};

export function errorRates() {
  const panel = new Panel();
  const load = (chosen) =>
    panel.show(async () => {
      const query = { ...chosen, time_zone: TIME_ZONE };
      const [live, nameOfKey] = await Promise.all([get("admin/eer", query), keyNames()]);
      return [headline(live), breakdowns(live, nameOfKey), footer(live, query)];
    });
  const controls = {
    Enhancer: select("enhancer", [["", "Default"], ...Object.keys(NAMES.enhancers)]),
    Scorer: select("scorer", [["", "Default"], ...NAMES.scorers]),
    Models: select("model_version", [["", "In force"], ["all", "All versions"]]),
    ...dateRange(),
    Period: select("period", [["", "month"], "week", "day"]),
  };
  return [
    heading("Live EER", "How often Sayso errs on your own people, from the ", link("#admin/attempts", "attempts"), " that you have labelled."),
    filters(controls, load),
    panel.element,
  ];
}

const headline = (live) => [
  h(
    "div.stats",
    stat("Owners accepted", format.complement(live.false_reject_rate), `of ${live.genuine} labelled`),
    stat("Impostors accepted", format.percent(live.false_accept_rate), `of ${live.impostor} labelled`),
    stat("Equal error rate", format.percent(live.eer), live.eer_interval ? format.interval(live.eer_interval) : "not known yet"),
    stat("Labelled", format.percent(live.labelled_share), `of ${format.count(live.attempts, "attempt")}`),
  ),
  live.eer == null && empty(live.reason, " ", link("#admin/reports", "Reports"), " give figures from a corpus."),
  (live.det || live.stricter.length > 0) &&
    h(
      "div.columns",
      live.det && card("DET curve", detCurve(live.det, live)),
      live.stricter.length > 0 && card("What a stricter threshold would cost", stricterCosts(live.stricter)),
    ),
];

/** A breakdown into one part would repeat the headline, so only those by period and SNR stay then. */
function breakdowns(live, nameOfKey) {
  const breakdown = (title, parts, column, cell, minParts = 2) =>
    parts.length >= minParts && card(title, table({ [column]: cell, ...FIGURES }, parts));
  return [
    breakdown(`By period, in ${TIME_ZONE} time`, live.by_period, "From", (part) => part.period, 1),
    breakdown("By SNR", live.by_snr, "SNR", (part) => range(part.min_snr, part.max_snr, format.decibels), 1),
    breakdown("By bandwidth", live.by_bandwidth, "Bandwidth", (part) => range(part.min_bandwidth_hz, part.max_bandwidth_hz, format.kilohertz)),
    breakdown("By passphrase", live.by_phrase, "Phrase", (part) => format.name(part.phrase_id) ?? "erased"),
    breakdown("By key", live.by_key, "Key", (part) => format.name(nameOfKey(part.key_id)) ?? "unknown"),
    breakdown("By false-accept rate asked for", live.by_rate, "Rate", (part) => format.percent(part.setting)),
    breakdown("By model version", live.by_model_version, "Version", (part) => part.model_version),
  ];
}

function footer(live, query) {
  const status = new Status();
  const save = () => status.run("Downloading", async () => download(await get("admin/eer", { ...query, format: "csv" }), "sayso-eer.csv"));
  const note = h("p.note", `${format.method(live)}, models ${live.model_version}. `, prose(live.notes.join(" ")));
  return [h("div.toolbar", note, button("Save CSV", save, "small")), status.element];
}

function range(low, high, unit) {
  if (low == null) return `under ${unit(high)}`;
  return high == null ? `${unit(low)} and over` : `${unit(low)} to ${unit(high)}`;
}
