// The takes of an enrolment. The service checks them together whenever one changes.

import { call, withFields } from "./api.js";
import { button, debounced, filePicker } from "./controls.js";
import { fill, h } from "./dom.js";
import * as format from "./format.js";
import { inPlainWords } from "./problems.js";
import { session } from "./session.js";
import { Take } from "./take.js";

const USUAL_TAKES = 3;
const MAX_TAKES = 10;

export class Takes {
  element = h("div.takes");
  #takes = [];
  #slots = Math.max(USUAL_TAKES, session.min_takes);
  #version = 0;
  #checkSoon = debounced(() => this.#check(), 100);
  #addButton = button("Add a take", () => this.#add(), "small");
  controls = [filePicker("Choose files…", (files) => this.#choose(files), { multiple: true }), this.#addButton];

  /** `fields` gives the FormData that says how to read the files. */
  constructor(status, fields) {
    Object.assign(this, { status, fields });
    while (this.#takes.length < this.#slots) this.#add();
  }

  get #given() {
    return this.#takes.filter((take) => take.file);
  }

  changed() {
    this.#version++;
    this.status.clear();
    this.#checkSoon();
  }

  /** Enrols them, and shows beside each take what the service made of it. */
  async enrol(values) {
    if (this.#given.length < session.min_takes) {
      throw new Error(`${this.#takes.find((take) => !take.file).title} is missing. Record it, or choose a file.`);
    }
    try {
      return await this.#send(values, { idempotent: true });
    } catch (error) {
      const refused = error.faults?.length && this.#takes.filter((take) => take.refused).map((take) => take.title);
      if (!refused) throw error;
      throw new Error(`Nothing was enrolled. Record ${new Intl.ListFormat("en").format(refused)} again.`);
    }
  }

  async #check() {
    if (!this.#given.length) return;
    const version = this.#version;
    // A dry run needs some speaker's id, and makes no use of it.
    await this.#send(withFields(this.fields(), { speaker_id: "nobody", dry_run: true })).catch((error) => {
      if (version === this.#version && !error.faults?.length) this.status.say("warn", `The takes are not checked yet. ${error.message}`);
    });
  }

  async #send(values, options) {
    const [sent, version] = [this.#given, this.#version];
    const judge = (opinion) => version === this.#version && sent.forEach((take, index) => take.judge(...opinion(index)));
    try {
      const body = withFields(values, { files: sent.map((take) => take.file) });
      const reply = await call("POST", "enroll", { body, ...options });
      judge((index) => ["good", `Checked: ${format.quality(reply.takes[index])}.`]);
      return reply;
    } catch (error) {
      // The service counts only the takes that it was sent.
      const renumbered = (text) => text.replaceAll(/(?<!\()Take (\d+)(?= \()/g, (_, number) => sent[number - 1].title);
      const opinionOf = (fault) => (fault ? ["bad", `Refused. ${renumbered(inPlainWords(fault))}`] : ["good", "Checked."]);
      if (error.faults?.length) judge((index) => opinionOf(error.faults.find((fault) => fault.take === index + 1)));
      throw error;
    }
  }

  /** A whole set replaces all takes. Fewer files replace the refused, fill the empty, or are added. */
  #choose(files) {
    const isWholeSet = files.length >= this.#slots;
    const vacant = isWholeSet
      ? [...this.#takes]
      : [...this.#takes.filter((take) => take.refused), ...this.#takes.filter((take) => !take.file)];
    if (this.#takes.length - vacant.length + files.length > MAX_TAKES) {
      return this.status.say("bad", `An enrolment has at most ${MAX_TAKES} takes. Choose fewer files.`);
    }
    for (const file of files) (vacant.shift() ?? this.#add()).set(file);
    if (isWholeSet) for (const extra of vacant) this.#remove(extra);
  }

  #add() {
    const take = new Take("", { onchange: () => this.changed(), onremove: () => this.#remove(take) });
    this.#takes.push(take);
    this.#arrange();
    return take;
  }

  #remove(take) {
    take.set(null);
    if (this.#takes.length > this.#slots) this.#takes.splice(this.#takes.indexOf(take), 1);
    this.#arrange();
  }

  #arrange() {
    this.#takes.forEach((take, index) => take.rename(`Take ${index + 1}`));
    fill(this.element, this.#takes.map((take) => take.element));
    this.#addButton.hidden = this.#takes.length >= MAX_TAKES;
  }
}
