// A decision, its reason, and its score against the threshold.

import { badge, h } from "./dom.js";
import * as format from "./format.js";

export const DECISIONS = {
  accept: ["Accepted", "good"],
  reject: ["Rejected", "bad"],
  inconclusive: ["Inconclusive", "warn"],
};
/** What happened, and what the speaker can do about it. */
export const REASONS = {
  replay: "This very recording has been heard before. The passphrase must be said anew each time.",
  voice_mismatch: "The voice is not close enough to the enrolled one: another person, or a very different microphone or room.",
  phrase_mismatch: "These are not the words that were asked for. Say exactly those, in their order.",
  too_noisy: "There is too much noise to tell. Move closer, or somewhere quieter.",
  too_little_speech: "Too little speech was heard. Check the microphone.",
  too_much_speech: "There is more speech than the passphrase. Say it once, with nobody else talking.",
  clipped_audio: "The recording is so loud that it distorts. Move back, or lower the microphone's level.",
  cut_off: "The recording starts or stops in the middle of the passphrase. Pause before and after it.",
};

export const explanation = ({ reason }) =>
  reason ? (REASONS[reason] ?? format.words(reason)) : "The voice and the words match the enrolment.";

export const decisionBadge = ({ decision }) => badge(...DECISIONS[decision]);

export const reasonOf = ({ reason }) => reason && h("small", format.words(reason));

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

export function verdict(reply, file) {
  const [title, tone] = DECISIONS[reply.decision];
  const facts = {
    Speaker: [format.name(reply.speaker_id), ", phrase ", format.name(reply.phrase_id)],
    Recording: [format.name(file.name), ", sent at ", format.clock(reply.created_at)],
    Heard: format.quality(reply.quality),
    Method: `${format.method(reply)}, set to accept ${format.percent(reply.false_accept_rate)} of impostors`,
    Parts: Object.entries(reply.scores).map(([part, value]) => `${part}\u00a0${format.score(value)}`).join(", "),
    "Tries left": !reply.locked_until && reply.attempts_remaining?.toString(),
    Learnt: reply.learned && "It is now an added take.",
  };
  return h(
    `div.verdict.${tone}`,
    h("h3", title, reply.reason && h("code", reply.reason)),
    h("p", explanation(reply)),
    gauge(reply),
    h("dl", Object.entries(facts).map(([term, text]) => text && [h("dt", term), h("dd", text)])),
  );
}
