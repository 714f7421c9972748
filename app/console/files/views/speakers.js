import { call, get, path } from "../api.js";
import { badge, button, card, download, h, heading, input } from "../dom.js";
import * as format from "../format.js";
import { Listing, filters } from "../tables.js";

const ERASURE = "Their recordings and voiceprints go for good, and their attempts lose their name.";

export function speakers() {
  const phrase = ({ speaker_id: id, phrases }, { phrase_id: name, takes, consent_at }) =>
    h(
      "div",
      format.name(name),
      h("small", ` ${takes.length} takes`, consent_at && ", with consent", " "),
      phrases.length > 1 &&
        listing.action("Delete", `passphrase ${name} of ${id}`,
          () => call("DELETE", path`speakers/${id}/phrases/${name}`), "Its recordings go for good."),
    );
  const save = (id) =>
    listing.status.run("Exporting", async () => download(await get(path`speakers/${id}/export`), `${id}.zip`));
  const listing = new Listing(
    "speakers",
    {
      Speaker: (speaker) => h("strong", format.name(speaker.speaker_id)),
      Passphrases: (speaker) => speaker.phrases.map((each) => phrase(speaker, each)),
      Enrolled: (speaker) => format.moment(speaker.created_at),
      "Last used": (speaker) => format.moment(speaker.last_used_at),
      State: ({ lock }) =>
        lock.locked ? badge("Locked", "bad") : lock.failures ? badge(`${lock.failures} failed`, "warn") : badge("Open"),
      Actions: ({ speaker_id: id, lock }) =>
        h(
          "div.actions",
          (lock.locked || lock.failures > 0) &&
            listing.action("Unlock", id, () => call("DELETE", path`speakers/${id}/lock`)),
          button("Export", () => save(id), "small", { "aria-label": `Export ${id}` }),
          listing.action("Erase", id, () => call("DELETE", path`speakers/${id}`), ERASURE),
        ),
    },
    ["Nobody is enrolled yet. ", h("a", { href: "#try" }, "Enrol your own voice"), "."],
  );
  return [
    heading("Speakers", "Who is enrolled, and what is held on them."),
    card(null, filters({ "Name starts with": input("prefix", { type: "search" }) }, (query) => listing.load(query)), listing.element),
  ];
}
