// A first opinion on a take, from its levels alone. The service has the last word.

import { RATE, peakOf } from "./sound.js";

const FRAME_SECONDS = 0.02;
const NOTHING_HEARD = ["bad", "Nothing was heard. Check the microphone."];

/** Gives a tone (good, quiet, warn or bad) and a sentence. */
export function advise(samples, { mayBeNoisy }) {
  const peak = peakOf(samples);
  const levels = frameLevels(samples);
  if (peak < 0.001 || !levels.length) return NOTHING_HEARD;
  const sorted = levels.toSorted((a, b) => a - b);
  const [floor, loud] = [0.1, 0.95].map((share) => sorted[Math.floor(share * sorted.length)]);
  const isSpeech = (level) => level > Math.max(floor + 6, loud - 30);

  if (samples.filter((sample) => Math.abs(sample) > 0.98).length > 0.002 * samples.length) {
    return ["warn", "So loud that it distorts. Move back a little."];
  }
  if (loud - floor < 18 && peak < 0.02) return NOTHING_HEARD;
  if (loud - floor < 6) return ["warn", "No speech stands out from the background."];
  if (loud - floor < 18) {
    return mayBeNoisy
      ? ["quiet", "Noisy. Sayso will say if it cannot hear enough."]
      : ["warn", "Noisy. Enrol somewhere quieter, or move closer."];
  }
  if (levels.filter(isSpeech).length * FRAME_SECONDS < 0.7) {
    return ["warn", "Very short. Say three words or more."];
  }
  if (levels.at(-1) > loud - 10) return ["warn", "The end seems cut off. Wait a moment before stopping."];
  if (peak < 0.02) return ["warn", "Very quiet. Move closer, or speak up."];
  return ["good", "Sounds good."];
}

/** In dB, without the digital silence of a microphone that is still starting. */
function frameLevels(samples) {
  const size = FRAME_SECONDS * RATE;
  const powers = Array.from({ length: samples.length / size }, (_, frame) =>
    samples.subarray(frame * size, (frame + 1) * size).reduce((sum, x) => sum + x * x, 0));
  return powers.filter((power) => power > 0).map((power) => 10 * Math.log10(power));
}
