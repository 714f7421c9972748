import { call, path, session } from "../api.js";
import { NAMES, Status, badge, card, checkbox, field, form, group, h, heading, input, submit } from "../dom.js";
import * as format from "../format.js";
import { Listing } from "../tables.js";

const ALLOWS = {
  verify: "check logins",
  enroll: "add new speakers",
  manage: "change, unlock and erase speakers",
  metrics: "read the metrics",
  admin: "everything",
};

const hasExpired = (key) => key.expires_at && new Date(key.expires_at) < new Date();

function state(key) {
  if (key.revoked_at) return badge("Revoked", "bad");
  if (hasExpired(key)) return badge("Expired");
  return [badge("Valid", "good"), key.expires_at && h("small", " until ", format.moment(key.expires_at))];
}

export function keys() {
  const status = new Status();
  const listing = new Listing(
    "admin/keys",
    {
      Name: ({ id, name }) => [h("strong", format.name(name)), id === session.read()?.id && h("small", " this tab")],
      Scopes: (key) => key.scopes.join(", "),
      Made: (key) => format.moment(key.created_at),
      State: state,
      Actions: (key) =>
        !key.revoked_at && !hasExpired(key) &&
        listing.action("Revoke", key.name, () => call("DELETE", path`admin/keys/${key.id}`), "Whatever uses this key stops working at once."),
    },
    "No key is stored. SAYSO_ADMIN_KEY is not listed.",
  );
  const create = (values) =>
    status.run("Making the key", async () => {
      if (!values.has("scopes")) throw new Error("Choose at least one scope.");
      const made = await call("POST", "admin/keys", { json: { name: values.get("name"), scopes: values.getAll("scopes") } });
      await listing.load();
      const shown = input("made", { readonly: true, value: made.key });
      status.say("good", field("The new key. Copy it now: it is not shown again.", shown));
      shown.focus();
      shown.select();
    });
  const scopes = NAMES.scopes.map((scope) => checkbox([scope, h("small", ALLOWS[scope])], "scopes", scope, scope === "verify"));
  return [
    heading("Keys", "A key belongs in your back end, never in an end user's browser."),
    card(
      "New key",
      form(create, h("div.fields", field("What it is for", input("name", { required: true }))), group("Scopes", scopes), h("div.actions", submit("Create"))),
      status.element,
    ),
    card(null, listing.element),
  ];
}
