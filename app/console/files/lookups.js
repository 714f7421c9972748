// Turns what the service stores, or what a reader typed, into what the other needs.

import { addressOf, readAddress } from "./address.js";
import { get, list } from "./api.js";
import { empty, h, link } from "./dom.js";
import * as format from "./format.js";

const MAX_SUGGESTIONS = 12;
const NOT_KEYS = {
  "admin-key": "SAYSO_ADMIN_KEY",
  "command-line": "the command line",
  "sign-in-link": "a sign-in link",
  retention: "the retention rule",
};

export const noiseChoices = async () =>
  (await list("admin/noises")).items.map(({ name }) => [name, format.visible(name)]);

/** Gives a function from a key's id to its name, which gives nothing for an unknown id. */
export async function keyNames() {
  const { items } = await list("admin/keys");
  const namesakes = Map.groupBy(items, (key) => key.name);
  const names = new Map(items.map(({ id, name }) => [id, namesakes.get(name).length > 1 ? `${name} (…${id.slice(-4)})` : name]));
  return (id) => names.get(id) ?? NOT_KEYS[id];
}

export const speakerLink = (id) => link(addressOf("admin/speakers", { id }), format.name(id));

/** Records are filtered by a whole id. Gives the query for the one that `speaker` finds, or a choice. */
export async function withSpeakerId({ speaker, ...query }) {
  if (!speaker) return query;
  const pages = await Promise.all([
    get("speakers", { prefix: speaker.normalize(), limit: 1 }),
    get("speakers", { search: speaker, limit: MAX_SUGGESTIONS }),
  ]);
  const [[first], found] = pages.map((page) => page.items.map((each) => each.speaker_id));
  if (first === speaker.normalize()) return { ...query, speaker_id: first };
  if (found.length === 1) return { ...query, speaker_id: found[0] };
  if (!found.length) return empty("No speaker's id holds that.");
  const address = readAddress();
  const choices = found.map((id) => link(addressOf(address.page, { ...address.query, speaker: id }), format.name(id)));
  return h("div.actions.choices", "Which speaker?", choices, pages[1].next_cursor && "…");
}
