import { call, path, serverTime } from "../api.js";
import { checkbox, field, form, group, input, submit } from "../controls.js";
import { NAMES, badge, card, fill, h, heading, reveal } from "../dom.js";
import * as format from "../format.js";
import { session } from "../session.js";
import { Status } from "../status.js";
import { Listing } from "../tables.js";

const ALLOWS = {
  verify: "check logins",
  enroll: "add new speakers",
  learn: "add takes to a voiceprint",
  manage: "change, export and erase speakers",
  support: "see speakers and attempts, unlock and suspend",
  label: "label attempts",
  metrics: "read the metrics",
  admin: "everything",
};

const hasExpired = (key) => key.expires_at && Date.parse(key.expires_at) < serverTime();

function state(key) {
  if (key.revoked_at) return badge("Revoked", "bad");
  if (hasExpired(key)) return badge("Expired");
  return [badge("Valid", "good"), key.expires_at && h("small", " until ", format.moment(key.expires_at))];
}

function requestOf(values) {
  if (!values.has("scopes")) throw new Error("Choose at least one scope.");
  const { name, expires_at: lastDay, max_false_accept_rate: percent } = Object.fromEntries(values);
  return {
    name,
    scopes: values.getAll("scopes"),
    expires_at: lastDay && new Date(`${lastDay}T23:59:59`),
    max_false_accept_rate: percent && Number(`${percent}e-2`),
  };
}

export function keys() {
  const status = new Status();
  const secret = h("div.stack");
  const revoke = async ({ id }) => {
    await call("DELETE", path`admin/keys/${id}`);
    if (secret.dataset.id === id) fill(secret);
  };
  const listing = new Listing(
    "admin/keys",
    {
      Name: ({ id, name }) => [h("strong", format.name(name)), h("small", ` …${id.slice(-4)}`, id === session.key_id && ", this tab")],
      Scopes: ({ scopes, max_false_accept_rate: rate }) => [scopes.join(", "), rate && h("small", ` up to ${format.percent(rate)} false accepts`)],
      Made: (key) => format.moment(key.created_at),
      State: state,
      Actions: (key) =>
        !key.revoked_at && !hasExpired(key) &&
        listing.actions.button("Revoke", key.name, () => revoke(key), { warning: "Whatever uses this key stops working at once." }),
    },
    "No key is stored. SAYSO_ADMIN_KEY is not listed.",
  );
  const create = (values) =>
    status.run("Making the key", async () => {
      // A lost reply may hide a live key, which the list then shows.
      const made = await call("POST", "admin/keys", { json: requestOf(values) }).finally(() => listing.refresh());
      const shown = input("made", { readonly: true, value: made.key });
      fields.reset();
      secret.dataset.id = made.id;
      fill(secret, h("div.message.good", field(["The key for ", format.name(made.name), ". Copy it now: it is not shown again."], shown)));
      shown.focus();
      shown.select();
      reveal(secret);
    });
  const scopes = NAMES.scopes.map((scope) => checkbox([scope, " ", h("small", ALLOWS[scope])], "scopes", scope, scope === "verify"));
  const fields = form(
    create,
    h("div.fields", field("What it is for", input("name", { required: true }))),
    group("Scopes", scopes),
    h(
      "div.fields",
      field("Last day (optional)", input("expires_at", { type: "date" })),
      field("Loosest false-accept rate (optional, in %)", input("max_false_accept_rate", { type: "number", min: 0.001, max: 5, step: "any" })),
    ),
    h("div.actions", submit("Create")),
  );
  fields.oninput = () => status.clear();
  return [
    heading("Keys", "A key belongs in your back end, never in an end user's browser."),
    card("New key", fields, status.element, secret),
    card(null, listing.load().element),
  ];
}
