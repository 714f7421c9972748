import { call, session } from "../api.js";
import { Status, card, field, form, h, input, submit } from "../dom.js";

export function signIn(notice, onsignedin) {
  const status = new Status();
  if (notice) status.say("bad", notice);
  const check = (values) =>
    status.run("Checking the key", async () => {
      const key = values.get("key").trim();
      if (!/^[ -~]+$/.test(key)) throw new Error("That is not a key. Copy it again, whole.");
      await call("GET", "admin/keys", { query: { limit: 1 }, key });
      session.begin(key);
      onsignedin();
    });
  return h(
    "div.narrow",
    card(
      null,
      h("h1", "Sign in"),
      h("p.note", "Open the one-time link that Sayso printed when it started. For another, run ",
        h("code", "sayso sign-in-link"), " on the server."),
      form(
        check,
        field("Or paste an admin key", input("key", { type: "password", required: true, autofocus: true })),
        h("div.actions", submit("Sign in")),
      ),
      status.element,
    ),
  );
}
