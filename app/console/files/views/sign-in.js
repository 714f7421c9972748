import { field, form, input, submit } from "../controls.js";
import { card, h } from "../dom.js";
import { signInWithKey } from "../session.js";
import { Status } from "../status.js";

export function signIn(onsignedin) {
  const status = new Status();
  const check = (values) =>
    status.run("Checking the key", async () => {
      const key = values.get("key") ?? "";
      if (!/^[ -~]+$/.test(key)) throw new Error("That is not a key. Copy it again, whole.");
      await signInWithKey(key).catch((error) => {
        throw error.code === "missing_scope" ? new Error("The console needs an admin, support or manage key.") : error;
      });
      await onsignedin();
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
        field("Or paste an admin key, or a help desk's", input("key", { type: "password", required: true, autofocus: true })),
        h("div.actions", submit("Sign in")),
      ),
      status.element,
    ),
  );
}
