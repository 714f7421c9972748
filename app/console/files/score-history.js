// One speaker's scores, oldest on the left, each against the threshold that it had to reach.

import { h } from "./dom.js";
import * as format from "./format.js";
import { DECISIONS } from "./verdict.js";

const [WIDTH, HEIGHT] = [440, 140];

/** `attempts` are newest first. Scales differ, so it draws those of the latest scorer and models. */
export function scoreHistory(attempts) {
  const scored = attempts.filter((attempt) => attempt.score != null);
  const isLikeLatest = (attempt) => attempt.scorer === scored[0].scorer && attempt.model_version === scored[0].model_version;
  const drawn = scored.filter(isLikeLatest).toReversed();
  if (!drawn.length) return null;
  const values = drawn.flatMap(({ score, threshold }) => [score, threshold]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const y = (value) => (HEIGHT * (high - value)) / (high - low || 1);
  const step = WIDTH / drawn.length;
  const when = (attempt) => format.moment(attempt.created_at).textContent;
  const point = (attempt, index) => {
    const [decision, tone] = DECISIONS[attempt.decision];
    const title = h("title", `${when(attempt)}: ${decision}, ${format.score(attempt.score)}`);
    return h(`circle.${tone}`, { cx: (index + 0.5) * step, cy: y(attempt.score), r: 4 }, title);
  };
  return h(
    "figure.plot.history",
    h(
      "svg",
      { viewBox: `-52 -10 ${WIDTH + 56} ${HEIGHT + 36}`, role: "img", "aria-label": "Scores over time, against the threshold" },
      [low, high].map((value) => [
        h("path.grid", { d: `M0 ${y(value)}H${WIDTH}` }),
        h("text.end", { x: -6, y: y(value) + 4 }, format.score(value)),
      ]),
      h("path.threshold", { d: `M${drawn.map(({ threshold }, index) => `${index * step} ${y(threshold)}h${step}`).join("L")}` }),
      drawn.map(point),
      h("text.start", { x: 0, y: HEIGHT + 22 }, when(drawn[0])),
      h("text.end", { x: WIDTH, y: HEIGHT + 22 }, when(drawn.at(-1))),
    ),
    h("figcaption", `The last ${format.count(drawn.length, "score")} by ${drawn[0].scorer}, in order. Green ones were accepted. The dashed line is the threshold, which moves with the noise.`),
  );
}
