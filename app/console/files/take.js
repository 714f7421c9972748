// One recording: from the microphone or a file, with a level meter, playback and advice.

import { advise } from "./advice.js";
import { button, fill, h } from "./dom.js";
import * as format from "./format.js";
import { record } from "./microphone.js";
import { RATE, decode, hush, playButton, waveform } from "./sound.js";

const MOST_SECONDS = 15;
const MOST_PREVIEWED_BYTES = 32 * 2 ** 20;

export function filePicker(label, onchoose, attributes = {}) {
  const picker = h("input.unseen", { type: "file", ...attributes });
  picker.onchange = () => {
    if (picker.files.length) onchoose([...picker.files]);
    picker.value = "";
  };
  return h("label.button.small", label, picker);
}

export class Take {
  file = null;
  #stop = null;
  #starting = false;
  #picture = h("div.picture");
  #playback = h("span");
  #advice = h("p.advice", { role: "status" });
  #recordButton = button("Record", () => (this.#stop ? this.finish() : this.#begin()), "small.record");

  constructor(title, { mayBeNoisy = false, onchange = () => {} } = {}) {
    Object.assign(this, { title, mayBeNoisy, onchange });
    const picker = filePicker("File…", ([file]) => this.set(file), { "aria-label": `File for ${title}` });
    const controls = h("div.actions", this.#playback, this.#recordButton, picker);
    const attributes = { role: "group", "aria-label": title };
    this.element = h("div.take", attributes, h("strong", title), this.#picture, controls, this.#advice);
    addEventListener("hush", () => this.finish());
    this.say("quiet", "Not recorded yet.");
  }

  say(tone, text) {
    this.#advice.className = `advice ${tone}`;
    this.#advice.textContent = text;
  }

  async set(file) {
    this.finish();
    this.file = file;
    this.onchange(file);
    const samples = file.size > MOST_PREVIEWED_BYTES ? null : await decode(file).catch(() => null);
    if (file !== this.file) return;
    fill(this.#picture, samples && waveform(samples));
    fill(this.#playback, samples && playButton(file, this.title));
    if (!samples) return this.say("warn", `This browser cannot play ${file.name}. Sayso may still read it.`);
    const [tone, advice] = advise(samples, this);
    this.say(tone, `${format.seconds(samples.length / RATE)}. ${advice}`);
  }

  /** Ends the recording, if one is running. */
  finish() {
    if (!this.#stop) return;
    const file = this.#stop();
    this.#stop = null;
    this.#showRecording(false);
    this.set(file);
  }

  async #begin() {
    if (this.#starting) return;
    this.#starting = true;
    hush();
    this.say("quiet", "Opening the microphone…");
    const meter = h("meter", { min: -60, max: 0, high: -1, optimum: -15, value: -60, "aria-label": "Level" });
    const clock = h("span.clock");
    try {
      this.#stop = await record((peak, seconds) => {
        meter.value = Math.max(20 * Math.log10(peak), meter.value - 0.15); // falls slowly
        clock.textContent = format.seconds(seconds);
        if (seconds >= MOST_SECONDS || !this.element.isConnected) this.finish();
      });
      fill(this.#picture, meter, clock);
      this.#showRecording(true);
      this.say("quiet", "Say the passphrase, then press Stop.");
    } catch (error) {
      this.say("bad", error.message);
    }
    this.#starting = false;
  }

  #showRecording(recording) {
    this.#recordButton.textContent = recording ? "Stop" : "Record";
    this.element.classList.toggle("recording", recording);
  }
}
