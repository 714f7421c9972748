// The trade-off between the two errors: as a DET curve, and as the cost of stricter settings.

import { badge, h } from "./dom.js";
import { complement, percent } from "./format.js";
import { table } from "./tables.js";

const TICKS = [0.001, 0.01, 0.05, 0.2, 0.5];
const [MIN_RATE, MAX_RATE, SIZE] = [0.0003, 0.7, 300];

const deviate = (rate) => rate ** 0.14 - (1 - rate) ** 0.14; // proportional to the probit (Tukey)
const place = (rate) =>
  (SIZE * (deviate(Math.max(MIN_RATE, Math.min(rate, MAX_RATE))) - deviate(MIN_RATE))) /
  (deviate(MAX_RATE) - deviate(MIN_RATE));

export function detCurve(det, inForce) {
  const points = det.false_accept_rates.map((rate, n) => [place(rate), -place(det.false_reject_rates[n])]);
  const label = "False rejects against false accepts, as the threshold moves";
  return h(
    "figure.plot.det",
    h(
      "svg",
      { viewBox: `-62 ${-SIZE - 8} ${SIZE + 72} ${SIZE + 54}`, role: "img", "aria-label": label },
      TICKS.map((rate) => [
        h("path.grid", { d: `M${place(rate)} 0V${-SIZE}M0 ${-place(rate)}H${SIZE}` }),
        h("text", { x: place(rate), y: 18 }, percent(rate)),
        h("text.end", { x: -6, y: 4 - place(rate) }, percent(rate)),
      ]),
      h("path.grid", { d: `M0 0H${SIZE}V${-SIZE}H0Z` }),
      h("path.curve", { d: `M${points.join("L")}` }),
      h("circle", { cx: place(inForce.false_accept_rate), cy: -place(inForce.false_reject_rate), r: 5 }),
      h("text", { x: SIZE / 2, y: 40 }, "Impostors accepted"),
      h("text", { x: SIZE / 2, y: -48, transform: "rotate(-90)" }, "Owners turned away"),
    ),
    h("figcaption", "Lower left is better. The dot is the decisions as they were made."),
  );
}

export function stricterCosts(rows) {
  const [first] = rows;
  const extra = (row) => 100 * (row.false_reject_rate - first.false_reject_rate);
  const columns = {
    Setting: (row) => [h("code", String(row.setting)), row === first && [" ", badge("in force")]],
    "Owners accepted": (row) => complement(row.false_reject_rate),
    "Impostors accepted": (row) => percent(row.false_accept_rate),
    Cost: (row) =>
      row === first || row.false_reject_rate == null ? "–" : `${extra(row).toFixed(1)} points`,
  };
  return [
    h("p.note", "The same trials, decided again under each ", h("code", "SAYSO_FALSE_ACCEPT_RATE"), " that the calibration supports."),
    table(columns, rows),
  ];
}
