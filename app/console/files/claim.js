// Fields that Try it and Compare share, and what the one hands to the other.

import { field, input, select } from "./dom.js";

export const latest = { speaker_id: "me", phrase_id: "default", recording: null };

export function claimFields() {
  const labels = { speaker_id: "Speaker", phrase_id: "Phrase id (not its words)" };
  return Object.entries(labels).map(([name, label]) => {
    const control = input(name, { required: true, value: latest[name] });
    control.oninput = () => (latest[name] = control.value);
    addEventListener("hashchange", () => (control.value = latest[name]));
    return field(label, control);
  });
}

export const channelField = () =>
  field("Channel of a call", select("channel", [["", "Not a call"], ["0", "Left"], ["1", "Right"]]));
