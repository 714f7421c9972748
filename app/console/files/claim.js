// Fields that Try it and Compare share, and what the one hands to the other.

import { readAddress, remember } from "./address.js";
import { field, input, select } from "./controls.js";

const NOBODY = { speaker_id: "", phrase_id: "default" };

export const latest = {};

export const forgetLatest = () => Object.assign(latest, { claim: NOBODY, recording: null });

/** Who is claimed. The address keeps it, so that a reload cannot aim a try at someone else. */
export class Claim {
  #controls = [input("speaker_id", { required: true, dir: "auto" }), input("phrase_id", { required: true, dir: "auto" })];
  fields = [field("Speaker", this.#controls[0]), field("Phrase id (not its words)", this.#controls[1])];

  constructor() {
    for (const control of this.#controls) control.oninput = () => remember((latest.claim = this.values));
  }

  get values() {
    return Object.fromEntries(this.#controls.map(({ name, value }) => [name, value.trim()]));
  }

  /** The values, for a request. */
  require() {
    const missing = this.#controls.find((control) => !control.value.trim());
    missing?.focus();
    if (missing) throw new Error(`Fill in “${missing.labels[0].textContent}” first.`);
    return this.values;
  }

  /** At each visit: takes the address's claim, or else the last one used. */
  restore() {
    const { query } = readAddress();
    const claim = query.speaker_id ? { ...NOBODY, ...query } : latest.claim;
    for (const control of this.#controls.filter(({ name, value }) => value.trim() !== claim[name])) {
      control.value = claim[control.name];
      control.dispatchEvent(new Event("input", { bubbles: true }));
    }
    latest.claim = this.values;
    remember(claim.speaker_id ? latest.claim : {});
  }
}

export const channelField = () =>
  field("Channel of a call", select("channel", [["", "Not a call"], ["0", "Left"], ["1", "Right"]]));

forgetLatest();
