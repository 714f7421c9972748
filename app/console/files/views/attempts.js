import { call, get, path } from "../api.js";
import { input, select } from "../controls.js";
import { card, h, heading, link, stat } from "../dom.js";
import * as format from "../format.js";
import { speakerLink, withSpeakerId } from "../lookups.js";
import { may } from "../session.js";
import { Panel } from "../status.js";
import { Listing, dateRange, filters } from "../tables.js";
import { DECISIONS, REASONS, decisionBadge, reasonOf } from "../verdict.js";

const LABELS = ["genuine", "impostor"];
const ANY = ["", "Any"];

export const scoreCell = ({ score, threshold }) => [format.score(score), h("small", ` / ${format.score(threshold)}`)];

export const phraseCell = ({ phrase_id: phrase, reference }) =>
  h("small", format.name(phrase), reference && [" · ", format.name(reference)]);

export function attempts() {
  const counts = new Panel();
  const listing = new Listing(
    "admin/attempts",
    {
      Time: (attempt) => format.moment(attempt.created_at),
      Speaker: (attempt) => (attempt.speaker_id == null ? h("small", "erased") : [speakerLink(attempt.speaker_id), " ", phraseCell(attempt)]),
      Decision: (attempt) => [decisionBadge(attempt), " ", reasonOf(attempt), attempt.learned && h("small", "learnt")],
      Score: scoreCell,
      SNR: (attempt) => format.decibels(attempt.quality.snr_db),
      Method: (attempt) => [format.method(attempt), attempt.false_accept_rate && h("small", ` at ${format.percent(attempt.false_accept_rate)}`)],
      Label: (attempt) => (may("label") ? labelChoice(attempt, listing.actions.status) : attempt.label),
    },
    "There has been no login attempt yet.",
    withSpeakerId,
  );
  const controls = {
    Speaker: input("speaker", { type: "search" }),
    Decision: select("decision", [ANY, ...Object.keys(DECISIONS)]),
    Reason: select("reason", [ANY, ...Object.keys(REASONS).map((reason) => [reason, format.words(reason)])]),
    Labelled: select("label", [ANY, ...LABELS, "unlabelled"]),
    ...dateRange(),
  };
  counts.show(monthsCounts);
  return [
    heading("Attempts", may("admin") && ["Label the attempts whose truth you know. They give the ", link("#admin/eer", "live EER"), "."]),
    counts.element,
    card(null, filters(controls, (query) => listing.load(query)), listing.element),
  ];
}

async function monthsCounts() {
  const today = new Date();
  const first = new Date(today.getFullYear(), today.getMonth());
  const { attempts: total, by_outcome: outcomes } = await get("admin/counts", { since: first.toJSON() });
  const ofDecision = ([decision, [title]]) => {
    const own = outcomes.filter((outcome) => outcome.decision === decision);
    const count = own.reduce((sum, outcome) => sum + outcome.attempts, 0);
    const reasons = own.filter((outcome) => outcome.reason).map((outcome) => `${outcome.attempts} ${format.words(outcome.reason)}`);
    return stat(title, count, reasons.join(", ") || (count > 0 && format.percent(count / total)));
  };
  return h("div.stats", stat("This month", total, "attempts, by all speakers"), Object.entries(DECISIONS).map(ofDecision));
}

function labelChoice({ attempt_id: id, label }, status) {
  const choice = select("label", [["", "unknown"], ...LABELS]);
  choice.ariaLabel = "Who really spoke";
  choice.value = label ?? "";
  let saving = Promise.resolve(); // in turn, since arrow keys make several changes at once
  const save = async (value) => {
    status.clear();
    try {
      await call(value ? "PUT" : "DELETE", path`admin/attempts/${id}/label`, value ? { json: { label: value } } : {});
      label = value;
    } catch (error) {
      choice.value = label ?? "";
      status.say("bad", `The label was not saved. ${error.message}`);
    }
  };
  choice.onchange = () => (saving = saving.then(save.bind(null, choice.value)));
  return choice;
}
