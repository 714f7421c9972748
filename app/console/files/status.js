// Regions that follow work: a line of messages, and a panel that shows the latest answer.

import { button } from "./controls.js";
import { fill, h, prose, reveal } from "./dom.js";

/** Shows that work runs, and how it ended. New work clears the messages of what has ended. */
export class Status {
  element = h("div.status", { role: "status" });

  say(tone, ...children) {
    const message = h(`div.message.${tone}`, children);
    this.element.append(message);
    reveal(message);
    return message;
  }

  clear() {
    fill(this.element, [...this.element.querySelectorAll(".busy")]);
  }

  async run(doing, work) {
    this.clear();
    const busy = this.say("busy", `${doing}…`);
    try {
      await work();
    } catch (error) {
      this.say("bad", prose(error.message));
    }
    busy.remove();
  }
}

/** A region that shows the answer to its latest question only. */
export class Panel {
  element = h("div.stack");
  #latest = 0;

  async show(build) {
    const turn = ++this.#latest;
    if (!this.element.firstChild) fill(this.element, h("p.message.busy", "Loading…"));
    const content = await build().catch((error) =>
      h("p.message.bad", { role: "alert" }, prose(error.message), " ", button("Try again", () => this.show(build), "small")));
    if (turn === this.#latest) fill(this.element, content);
  }
}
