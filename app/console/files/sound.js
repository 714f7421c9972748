// Decodes, plays and draws audio.

import { h } from "./dom.js";

export const RATE = 16_000;
const FRAME = 512;
const RANGE_DB = 65;
const SHADES = [[8, 8, 30], [70, 20, 110], [180, 50, 110], [250, 140, 70], [252, 250, 190]];

export async function decode(blob) {
  const decoded = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await blob.arrayBuffer());
  const channels = Array.from({ length: decoded.numberOfChannels }, (_, n) => decoded.getChannelData(n));
  return channels.reduce((loudest, channel) => (peakOf(channel) > peakOf(loudest) ? channel : loudest));
}

export const peakOf = (samples) => samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);

/** A button that plays `blob`, and stops whatever else is playing. */
export function playButton(blob, subject) {
  const element = h("button.small.play", { type: "button", "aria-label": `Play ${subject}` }, "Play");
  const audio = new Audio();
  const show = (playing) => {
    element.setAttribute("aria-pressed", playing);
    element.textContent = playing ? "Stop" : "Play";
  };
  audio.onplay = () => show(true);
  audio.onpause = () => {
    show(false);
    URL.revokeObjectURL(audio.src);
  };
  element.onclick = () => {
    const wasPlaying = !audio.paused;
    hush();
    if (wasPlaying) return;
    addEventListener("hush", () => audio.pause(), { once: true });
    audio.src = URL.createObjectURL(blob);
    audio.play().catch(() => show(false));
  };
  show(false);
  return element;
}

export const hush = () => dispatchEvent(new Event("hush"));

export function waveform(samples) {
  const bars = 64;
  const step = samples.length / bars;
  const top = peakOf(samples) || 1;
  const strokes = Array.from({ length: bars }, (_, bar) => {
    const height = (14 * peakOf(samples.subarray(bar * step, (bar + 1) * step))) / top;
    return `M${4 * bar + 2} ${16 - height}v${2 * height}`;
  });
  const attributes = { viewBox: `0 0 ${4 * bars} 32`, preserveAspectRatio: "none", "aria-hidden": "true" };
  return h("svg.waveform", attributes, h("path", { d: strokes.join("") }));
}

/** Time runs to the right, and 0 to 8 kHz upwards; the shades span RANGE_DB below the peak. */
export function spectrogram(samples, label) {
  const [width, height] = [320, FRAME / 2];
  const hop = Math.max(samples.length - FRAME, 0) / width;
  const columns = Array.from({ length: width }, (_, x) => levels(samples.subarray(x * hop)));
  const top = Math.max(...columns.map((column) => Math.max(...column)));
  const image = new ImageData(width, height);
  columns.forEach((column, x) =>
    column.forEach((level, bin) =>
      image.data.set(shade(1 + (level - top) / RANGE_DB), 4 * ((height - 1 - bin) * width + x))));
  const canvas = h("canvas.spectrogram", { width, height, role: "img", "aria-label": label });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function shade(strength) {
  const place = Math.max(0, Math.min(strength, 0.999)) * (SHADES.length - 1);
  const [from, to] = SHADES.slice(place);
  return [...from.map((value, channel) => value + (to[channel] - value) * (place % 1)), 255];
}

const COSINES = Float32Array.from({ length: FRAME }, (_, n) => Math.cos((2 * Math.PI * n) / FRAME));
const SINES = Float32Array.from({ length: FRAME }, (_, n) => Math.sin((2 * Math.PI * n) / FRAME));
const reverseBits = (n) => parseInt([...(FRAME + n).toString(2).slice(1)].reverse().join(""), 2);
const REVERSED = Array.from({ length: FRAME }, (_, n) => reverseBits(n));

/** The first frame's spectrum in dB, by a Hann window and a radix-2 FFT. */
export function levels(samples) {
  const real = Float32Array.from(REVERSED, (n) => (samples[n] ?? 0) * (1 - COSINES[n]));
  const imaginary = new Float32Array(FRAME);
  for (let half = 1; half < FRAME; half *= 2) {
    for (let even = 0; even < FRAME; even++) {
      if (even & half) continue;
      const odd = even + half;
      const turn = ((even % half) * FRAME) / (2 * half);
      const x = real[odd] * COSINES[turn] + imaginary[odd] * SINES[turn];
      const y = imaginary[odd] * COSINES[turn] - real[odd] * SINES[turn];
      real[odd] = real[even] - x;
      imaginary[odd] = imaginary[even] - y;
      real[even] += x;
      imaginary[even] += y;
    }
  }
  return real.slice(0, FRAME / 2).map((x, bin) => 10 * Math.log10(x * x + imaginary[bin] ** 2 + 1e-12));
}
