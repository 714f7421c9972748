import { call, path } from "../api.js";
import { card, h, heading, input, select } from "../dom.js";
import * as format from "../format.js";
import { Listing, filters } from "../tables.js";
import { DECISIONS, REASONS, decisionBadge, reasonOf } from "../verdict.js";

const LABELS = ["genuine", "impostor"];
const ANY = ["", "Any"];

export function attempts() {
  const listing = new Listing(
    "admin/attempts",
    {
      Time: (attempt) => format.moment(attempt.created_at),
      Speaker: ({ speaker_id: id, phrase_id: phrase, reference }) =>
        id == null
          ? h("small", "erased")
          : [format.name(id), " ", h("small", format.name(phrase), reference && [" · ", format.name(reference)])],
      Decision: (attempt) => [decisionBadge(attempt), " ", reasonOf(attempt)],
      Score: ({ score, threshold }) => [format.score(score), h("small", ` / ${format.score(threshold)}`)],
      SNR: (attempt) => format.decibels(attempt.quality.snr_db),
      Method: format.method,
      Label: (attempt) => labelChoice(attempt, listing.status),
    },
    "There has been no login attempt yet.",
  );
  const controls = {
    Speaker: input("speaker_id", { type: "search" }),
    Decision: select("decision", [ANY, ...Object.keys(DECISIONS)]),
    Reason: select("reason", [ANY, ...Object.keys(REASONS)]),
    Labelled: select("label", [ANY, ...LABELS]),
    From: input("since", { type: "date" }),
    To: input("until", { type: "date" }),
  };
  return [
    heading("Attempts", "Label the attempts whose truth you know. They give the ", h("a", { href: "#admin/eer" }, "live EER"), "."),
    card(null, filters(controls, (query) => listing.load(query)), listing.element),
  ];
}

function labelChoice({ attempt_id: id, label }, status) {
  const choice = select("label", [["", "unknown"], ...LABELS]);
  choice.ariaLabel = "Who really spoke";
  choice.value = label ?? "";
  let saving = Promise.resolve(); // in turn, since arrow keys make several changes at once
  const save = async (value) => {
    try {
      await call(value ? "PUT" : "DELETE", path`admin/attempts/${id}/label`, value ? { json: { label: value } } : {});
      label = value;
      status.clear();
    } catch (error) {
      choice.value = label ?? "";
      status.say("bad", error.message);
    }
  };
  choice.onchange = () => (saving = saving.then(save.bind(null, choice.value)));
  return choice;
}
