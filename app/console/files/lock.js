// A speaker's lockout or suspension, and the button that ends it.

import { call, path, serverTime } from "./api.js";
import { field, input } from "./controls.js";
import { badge, h } from "./dom.js";
import * as format from "./format.js";

export function lockBadge(lock) {
  if (lock.suspended) return badge("Suspended", "bad");
  if (lock.locked) return [badge("Locked", "bad"), h("small", " until ", format.clock(lock.locked_until))];
  return lock.failures ? badge(`${lock.failures} failed`, "warn") : badge("Open");
}

/** Lifting a suspension, which a person ordered, needs a second look. */
export function unlockButton(actions, id, lock) {
  if (!lock.locked && !lock.failures) return null;
  const unlock = async (values) => {
    await call("DELETE", path`speakers/${id}/lock`, { query: values || null });
    actions.status.say("good", "Unlocked ", format.name(id), ".");
  };
  return actions.button("Unlock", id, unlock, {
    warning: lock.suspended && ["They were suspended: ", format.name(lock.suspension_reason)],
    fields: () => [field("Reason, for the audit trail", input("reason"))],
    risky: false,
  });
}

/** Nothing, unless the speaker is locked. When the countdown ends, it has `actions` refresh. */
export function lockNotice(actions, id, lock) {
  if (!lock.locked) return null;
  const state = lock.suspended
    ? [" has been suspended since ", format.moment(lock.suspended_at), ": ", format.name(lock.suspension_reason)]
    : [" is locked out for ", countdown(lock.locked_until, actions.refresh), ", after too many failed tries."];
  return h("div.message.bad.toolbar.lock", h("p", format.name(id), state), unlockButton(actions, id, lock));
}

function countdown(until, onend) {
  const element = h("strong", { role: "timer" });
  const tick = () => {
    const left = Math.max(Math.ceil((Date.parse(until) - serverTime()) / 1000), 0);
    element.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
    setTimeout(() => element.isConnected && (left ? tick() : onend()), 1000);
  };
  tick();
  return element;
}
