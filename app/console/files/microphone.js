// Records the microphone as it is: the browser's own clean-up would hide the noise from Sayso.

const UNPROCESSED = {
  echoCancellation: false,
  noiseSuppression: false,
  autoGainControl: false,
  channelCount: 1,
};
const START_SECONDS = 10;
const FAULTS = {
  NotAllowedError: "The browser may not use the microphone. Allow it in the address bar, or choose a file.",
  NotFoundError: "No microphone was found. Plug one in, or choose a file.",
  NotReadableError: "The microphone could not be opened. Close what else is using it, or choose a file.",
};

/** Calls `onblock(peak, seconds)` as sound arrives. Gives a function that stops and gives a WAV. */
export async function record(onblock) {
  if (!isSecureContext) {
    throw new Error("Browsers allow the microphone only on HTTPS or localhost. Choose a file instead.");
  }
  // The microphone opens last, so that nothing said after that is lost.
  const context = new AudioContext();
  const stream = await context.audioWorklet
    .addModule(new URL("capture.js", import.meta.url))
    .then(() => navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED }))
    .catch((error) => {
      context.close();
      throw new Error(FAULTS[error.name] ?? `The microphone failed: ${error.message}`);
    });
  const capture = new AudioWorkletNode(context, "capture", {
    numberOfOutputs: 0,
    channelCount: 1,
    channelCountMode: "explicit",
  });
  const blocks = [];
  const started = Promise.withResolvers();
  capture.port.onmessage = ({ data }) => {
    started.resolve(true);
    blocks.push(Int16Array.from(data, (sample) => 32767 * Math.max(-1, Math.min(sample, 1))));
    onblock(Math.max(...data.map(Math.abs)), (blocks.length * data.length) / context.sampleRate);
  };
  context.createMediaStreamSource(stream).connect(capture);
  const stop = () => {
    capture.port.onmessage = null;
    stream.getTracks().forEach((track) => track.stop());
    context.close();
    return wav(blocks, context.sampleRate);
  };
  // With no output device, Firefox leaves a new context suspended, and says nothing.
  context.resume().catch(() => started.resolve(false));
  setTimeout(started.resolve, 1000 * START_SECONDS, false);
  if (await started.promise) return stop;
  stop();
  throw new Error("The browser's audio did not start. Connect speakers or headphones, or choose a file.");
}

function wav(blocks, rate) {
  const bytes = blocks.reduce((sum, block) => sum + block.byteLength, 0);
  const long = (...values) => Uint32Array.from(values);
  const short = (...values) => Uint16Array.from(values);
  const format = [long(16), short(1, 1), long(rate, 2 * rate), short(2, 16)]; // mono 16-bit PCM
  const parts = ["RIFF", long(36 + bytes), "WAVEfmt ", ...format, "data", long(bytes), ...blocks];
  return new File(parts, "microphone.wav", { type: "audio/wav" });
}
