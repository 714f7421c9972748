import { card, h, heading, input } from "../dom.js";
import * as format from "../format.js";
import { Listing, filters } from "../tables.js";

export function audit() {
  const listing = new Listing(
    "admin/audit",
    {
      Time: (event) => format.moment(event.created_at),
      Action: ({ action }) => action.replaceAll("_", " "),
      Speaker: ({ speaker_id: id, subject }) => (id ? format.name(id) : subject && h("small", "erased")),
      Detail: ({ phrase_id: phrase, detail }) => [format.name(phrase), " ", format.name(detail)],
      By: ({ actor }) => h("code", actor),
    },
    "Nothing has been changed yet.",
  );
  const controls = {
    Speaker: input("speaker_id", { type: "search" }),
    From: input("since", { type: "date" }),
    To: input("until", { type: "date" }),
  };
  return [
    heading("Audit", "Which key changed, erased, exported or listened to what."),
    card(null, filters(controls, (query) => listing.load(query)), listing.element),
  ];
}
