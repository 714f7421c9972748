// Figures as people read them. A missing one is a dash.

import { h } from "./dom.js";

const orDash = (format) => (value) => (value == null ? "–" : format(value));
const digits = (options) => orDash(new Intl.NumberFormat("en", options).format);
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const percent = digits({ style: "percent", maximumSignificantDigits: 3 });
export const score = digits({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const decibels = orDash((value) => `${Math.round(value)} dB`);
export const seconds = orDash((value) => `${value.toFixed(1)} s`);
export const interval = orDash(([low, high]) => `${percent(low)} to ${percent(high)}`);
export const moment = orDash((value) => h("time", { datetime: value }, DATE.format(new Date(value))));
export const clock = (value) => h("time", { datetime: value }, new Date(value).toLocaleTimeString());
export const complement = (rate) => percent(rate == null ? null : 1 - rate);
export const method = ({ enhancer, scorer }) => `${enhancer} + ${scorer}`;
export const quality = (heard) =>
  `${seconds(heard.speech_seconds)} of speech, SNR ${decibels(heard.snr_db)}`;

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const kilohertz = orDash((value) => `${(value / 1000).toFixed(1)} kHz`);
export const words = (code) => code.replaceAll("_", " ");

/** Spells out repeated spaces and invisible characters, so that two ids never look alike by them. */
export const visible = (text) =>
  text
    .replaceAll(/ {2,}/g, (spaces) => "␣".repeat(spaces.length))
    .replaceAll(/(?! )[\p{Zs}\p{Cf}]/gu, (character) =>
      `‹U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}›`);

/** Isolated, so that a right-to-left name does not reorder its neighbours. */
export const name = (text) => text && h("bdi", visible(text));
