// One recording: from the microphone or a file, with a level meter, playback and advice.

import { advise } from "./advice.js";
import { button, filePicker } from "./controls.js";
import { fill, h, prose } from "./dom.js";
import * as format from "./format.js";
import { record } from "./microphone.js";
import { RATE, decode, hush, playButton, waveform } from "./sound.js";

const MIN_SECONDS = 0.5; // less is a slip of the finger, which must not replace a take
const MAX_SECONDS = 15;
const MAX_PREVIEWED_BYTES = 32 * 2 ** 20;

export class Take {
  file = null;
  refused = false;
  #samples = null;
  #ownAdvice = ["quiet", "Not recorded yet."];
  #serviceAdvice = null;
  #stop = null;
  #seconds = 0;
  #name = h("strong");
  #picture = h("div.picture");
  #playback = h("span");
  #advice = h("p.advice", { role: "status" });
  #recordButton = button("Record", () => (this.#stop ? this.finish() : this.#begin()), "small.record");
  #picker = filePicker("File…", ([file]) => this.set(file));
  #removeButton = button("×", () => this.onremove(), "small");

  constructor(title, { mayBeNoisy = false, onchange = () => {}, onremove = null } = {}) {
    Object.assign(this, { mayBeNoisy, onchange, onremove });
    const controls = h("div.actions", this.#playback, this.#recordButton, this.#picker, onremove && this.#removeButton);
    this.element = h("div.take", { role: "group" }, this.#name, this.#picture, controls, this.#advice);
    addEventListener("hush", () => this.finish());
    this.rename(title);
  }

  rename(title) {
    this.title = this.element.ariaLabel = this.#name.textContent = title;
    this.#picker.lastChild.ariaLabel = `File for ${title}`;
    this.#removeButton.ariaLabel = `Remove ${title}`;
    this.#draw();
  }

  /** The service's opinion, until the file changes. */
  judge(tone, text) {
    this.refused = tone === "bad";
    this.#serviceAdvice = [tone, text];
    if (!this.#stop) this.#showAdvice();
  }

  /** Null empties it. */
  async set(file) {
    this.#endRecording();
    Object.assign(this, { file, refused: false });
    this.#samples = this.#serviceAdvice = null;
    this.#ownAdvice = ["quiet", file ? "Reading…" : "Not recorded yet."];
    this.#draw();
    this.onchange(file);
    if (!file) return;
    const samples = file.size > MAX_PREVIEWED_BYTES ? null : await decode(file).catch(() => null);
    if (file !== this.file) return;
    const [tone, advice] = samples ? advise(samples, this) : ["quiet", "This browser cannot play it. Sayso may still read it."];
    this.#samples = samples;
    this.#ownAdvice = [tone, samples ? `${format.seconds(samples.length / RATE)}. ${advice}` : advice];
    this.#draw();
  }

  /** Ends the recording, if one is running. */
  finish() {
    const file = this.#endRecording();
    if (!file) return;
    if (this.#seconds >= MIN_SECONDS) return void this.set(file);
    this.#draw();
    this.#say("warn", `That was too short to keep.${this.file ? " The earlier take stays." : ""}`);
  }

  async #begin() {
    hush();
    this.#say("quiet", "Opening the microphone…");
    const meter = h("meter", { min: -60, max: 0, high: -1, optimum: -15, value: -60, "aria-label": "Level" });
    const clock = h("span.clock");
    this.#seconds = 0;
    try {
      this.#stop = await record((peak, seconds) => {
        meter.value = Math.max(20 * Math.log10(peak), meter.value - 0.15); // falls slowly
        clock.textContent = format.seconds((this.#seconds = seconds));
        if (seconds >= MAX_SECONDS || !this.element.isConnected) this.finish();
      });
      fill(this.#picture, meter, clock);
      this.#showRecording(true);
      this.#say("quiet", "Speak, then press Stop.");
    } catch (error) {
      this.#say("bad", error.message);
    }
  }

  #endRecording() {
    const file = this.#stop?.();
    this.#stop = null;
    this.#showRecording(false);
    return file;
  }

  #showRecording(recording) {
    this.#recordButton.textContent = recording ? "Stop" : "Record";
    this.element.classList.toggle("recording", recording);
  }

  #draw() {
    if (this.#stop) return;
    fill(this.#picture, this.#samples && waveform(this.#samples));
    fill(this.#playback, this.#samples && playButton(this.file, this.title));
    this.#showAdvice();
  }

  /** A take that the service allows may still be worth recording again. */
  #showAdvice() {
    const [tone, text] = this.#serviceAdvice ?? this.#ownAdvice;
    if (tone === "good" && this.#ownAdvice[0] === "warn") this.#say("warn", `${this.#ownAdvice[1]} ${text}`);
    else this.#say(tone, text);
  }

  #say(tone, text) {
    this.#advice.className = `advice ${tone}`;
    fill(this.#advice, prose(text));
  }
}
