import { readAddress } from "../address.js";
import { input, select } from "../controls.js";
import { card, h, heading, link } from "../dom.js";
import * as format from "../format.js";
import { lockBadge, unlockButton } from "../lock.js";
import { speakerLink } from "../lookups.js";
import { may } from "../session.js";
import { Listing, filters } from "../tables.js";
import { exportAndErase, speakerPage } from "./speaker.js";

export function speakers() {
  const { id } = readAddress().query;
  return id ? speakerPage(id) : allSpeakers();
}

function allSpeakers() {
  const phrase = ({ phrase_id: name, takes, added_takes: added, consent_at: consent }) =>
    h("div", format.name(name), h("small", ` ${format.count(takes.length, "take")}`, added.length > 0 && `, ${added.length} added`, consent && ", with consent"));
  const listing = new Listing(
    "speakers",
    {
      Speaker: (speaker) => h("strong", speakerLink(speaker.speaker_id)),
      Passphrases: (speaker) => speaker.phrases.map(phrase),
      Enrolled: (speaker) => format.moment(speaker.created_at),
      "Last used": (speaker) => format.moment(speaker.last_used_at),
      State: (speaker) => lockBadge(speaker.lock),
      Actions: ({ speaker_id: id, lock }) => h("div.actions", unlockButton(listing.actions, id, lock), exportAndErase(listing.actions, id)),
    },
    ["Nobody is enrolled yet. ", may("admin") && [link("#try", "Enrol your own voice"), "."]],
  );
  const controls = {
    Search: input("search", { type: "search" }),
    State: select("locked", [["", "Any"], ["true", "Locked or suspended"], ["false", "Open"]]),
  };
  return [
    heading("Speakers", "Who is enrolled. A speaker's own page says why their tries failed."),
    card(null, filters(controls, (query) => listing.load(query)), listing.element),
  ];
}
