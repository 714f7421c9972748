import { get } from "../api.js";
import { NAMES, card, empty, h, heading, input, select } from "../dom.js";
import * as format from "../format.js";
import { detCurve, stricterCosts } from "../rates.js";
import { Panel, filters, table } from "../tables.js";

const FIGURES = {
  Genuine: (part) => part.genuine,
  Impostor: (part) => part.impostor,
  EER: (part) => (part.eer == null ? h("small", "too few") : format.percent(part.eer)),
  "95% interval": (part) => format.interval(part.eer_interval),
  "Impostors accepted": (part) => format.percent(part.false_accept_rate),
  "Owners turned away": (part) => format.percent(part.false_reject_rate),
};

export function errorRates() {
  const panel = new Panel();
  const load = (query) => panel.show(async () => figures(await get("admin/eer", query)));
  load({});
  const controls = {
    Enhancer: select("enhancer", [["", "Default"], ...NAMES.enhancers]),
    Scorer: select("scorer", [["", "Default"], ...NAMES.scorers]),
    From: input("since", { type: "date" }),
    To: input("until", { type: "date" }),
    Period: select("period", [["", "month"], "week", "day"]),
  };
  return [
    heading("Live EER", "How often Sayso errs on your own people, from the ", h("a", { href: "#admin/attempts" }, "attempts"), " that you have labelled."),
    filters(controls, load),
    panel.element,
  ];
}

function figures(live) {
  const stat = (title, value, note) => h("div.card.stat", h("span", title), h("strong", value), h("small", note));
  return [
    h(
      "div.stats",
      stat("Equal error rate", format.percent(live.eer), live.eer_interval ? format.interval(live.eer_interval) : "not known yet"),
      stat("Impostors accepted", format.percent(live.false_accept_rate), `of ${live.impostor} labelled`),
      stat("Owners turned away", format.percent(live.false_reject_rate), `of ${live.genuine} labelled`),
      stat("Labelled", format.percent(live.labelled_share), `of ${live.attempts} attempts`),
    ),
    live.eer == null && empty(live.reason, " ", h("a", { href: "#admin/reports" }, "Reports"), " give figures from a corpus."),
    (live.det || live.stricter.length > 0) &&
      h(
        "div.columns",
        live.det && card("DET curve", detCurve(live.det, live)),
        live.stricter.length > 0 && card("What a stricter threshold would cost", stricterCosts(live.stricter)),
      ),
    live.by_snr.length > 0 && card("By SNR", table({ SNR: band, ...FIGURES }, live.by_snr)),
    live.by_period.length > 0 && card("By period", table({ From: (part) => part.period, ...FIGURES }, live.by_period)),
    h("p.note", `${format.method(live)}, models ${live.model_version}. `, live.notes.join(" ")),
  ];
}

function band({ min_snr: low, max_snr: high }) {
  if (low == null) return `under ${high} dB`;
  return high == null ? `${low} dB and over` : `${low} to ${high} dB`;
}
