import { input } from "../controls.js";
import { card, h, heading } from "../dom.js";
import * as format from "../format.js";
import { speakerLink, withSpeakerId } from "../lookups.js";
import { wordsFor } from "../problems.js";
import { Listing, dateRange, filters } from "../tables.js";
import { phraseCell } from "./attempts.js";

const OF_AUDIO = {
  audio_too_long: "The recording was too long.",
  channel_required: "The recording had several channels, and the request did not say which is the speaker's.",
  no_such_channel: "The request named a channel that the recording does not have.",
  unreadable_audio: "The recording was empty, damaged, or no audio at all.",
};

export const whyRefused = ({ code }) => OF_AUDIO[code] ?? wordsFor(code) ?? format.words(code);

export function refusals() {
  const listing = new Listing(
    "admin/refusals",
    {
      Time: (refusal) => format.moment(refusal.created_at),
      Speaker: (refusal) => [refusal.speaker_id == null ? h("small", "not enrolled") : speakerLink(refusal.speaker_id), " ", phraseCell(refusal)],
      Why: whyRefused,
      Code: ({ code }) => h("code", code),
    },
    "No request has been refused.",
    withSpeakerId,
  );
  const controls = { Speaker: input("speaker", { type: "search" }), ...dateRange() };
  return [
    heading("Refused requests", "Logins that got an error before any voice was judged. They cost no try."),
    card(null, filters(controls, (query) => listing.load(query)), listing.element),
  ];
}
