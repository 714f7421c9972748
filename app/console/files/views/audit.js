import { input, select } from "../controls.js";
import { NAMES, card, h, heading } from "../dom.js";
import * as format from "../format.js";
import { keyNames, speakerLink, withSpeakerId } from "../lookups.js";
import { Listing, dateRange, filters } from "../tables.js";

const LEADING_ID = /^([0-9a-f]{32}) ?(.*)/s;
const GONE_KEY = "an expired sign-in"; // no other key is ever deleted

export function audit() {
  let nameOf;
  const detailOf = ({ action, detail }) => {
    const [, id, rest] = LEADING_ID.exec(detail ?? "") ?? [];
    if (!id) return format.name(detail);
    return h("span", { title: id }, format.name(action.endsWith("_key") ? (nameOf(id) ?? (rest || GONE_KEY)) : `…${id.slice(-6)} ${rest}`));
  };
  const listing = new Listing(
    "admin/audit",
    {
      Time: (event) => format.moment(event.created_at),
      Action: ({ action }) => format.words(action),
      Speaker: ({ speaker_id: id, subject }) => (id ? speakerLink(id) : subject && h("small", "erased")),
      Detail: (event) => [format.name(event.phrase_id), " ", detailOf(event)],
      By: ({ actor }) => h("span", { title: actor }, format.name(nameOf(actor) ?? GONE_KEY)),
    },
    "Nothing has been changed yet.",
    async (query) => {
      nameOf = await keyNames();
      return withSpeakerId(query);
    },
  );
  const controls = {
    Speaker: input("speaker", { type: "search" }),
    Action: select("action", [["", "Any"], ...NAMES.actions.map((action) => [action, format.words(action)])]),
    ...dateRange(),
  };
  return [
    heading("Audit", "Which key changed, erased, exported or listened to what."),
    card(null, filters(controls, (query) => listing.load(query)), listing.element),
  ];
}
