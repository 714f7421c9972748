// A decision, its reason, and its score against the threshold.

import { badge, h } from "./dom.js";
import * as format from "./format.js";

export const DECISIONS = {
  accept: ["Accepted", "good"],
  reject: ["Rejected", "bad"],
  inconclusive: ["Inconclusive", "warn"],
};
export const REASONS = {
  replay: "This very recording has been heard before. Say the passphrase anew.",
  voice_mismatch: "The voice is not close enough to the enrolled one.",
  phrase_mismatch: "These are not the enrolled words.",
  too_noisy: "There is too much noise to tell. Move closer, or somewhere quieter.",
  too_little_speech: "Too little speech was heard. Check the microphone.",
};

export const decisionBadge = ({ decision }) => badge(...DECISIONS[decision]);

export const reasonOf = ({ reason }) => reason && h("small", reason.replaceAll("_", " "));

/** The threshold is in the middle. Scorers' scales differ, so far scores are squeezed in. */
export function gauge({ score, threshold }) {
  if (score == null) return null;
  const margin = score - threshold;
  const reach = h(`span.reach.${margin >= 0 ? "good" : "bad"}`);
  reach.style.width = `${(50 * Math.abs(margin)) / (Math.abs(margin) + Math.abs(threshold) + 0.1)}%`;
  return h(
    "div.gauge",
    h("div.track", { "aria-hidden": "true" }, reach),
    h("p", "Score ", h("strong", format.score(score)), `, threshold ${format.score(threshold)}`),
  );
}

export function verdict(reply) {
  const [title, tone] = DECISIONS[reply.decision];
  const facts = {
    Heard: format.quality(reply.quality),
    Method: format.method(reply),
    Parts: Object.entries(reply.scores).map(([part, value]) => `${part}\u00a0${format.score(value)}`).join(", "),
    "Tries left": reply.attempts_remaining?.toString(),
  };
  return h(
    `div.verdict.${tone}`,
    h("h3", title, reply.reason && h("code", reply.reason)),
    h("p", reply.reason ? REASONS[reply.reason] : "The voice and the words match the enrolment."),
    gauge(reply),
    h("dl", Object.entries(facts).map(([term, text]) => text && [h("dt", term), h("dd", text)])),
  );
}
