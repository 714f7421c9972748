import { call, path } from "../api.js";
import { field, form, input, submit } from "../controls.js";
import { badge, card, h, heading } from "../dom.js";
import * as format from "../format.js";
import { Listing } from "../tables.js";

export function noises() {
  const listing = new Listing(
    "admin/noises",
    {
      Name: ({ name }) => h("strong", format.name(name)),
      Added: (noise) => (noise.bundled ? badge("bundled") : format.moment(noise.created_at)),
      Actions: ({ name, bundled }) =>
        !bundled &&
        listing.actions.button("Delete", name, () => call("DELETE", path`admin/noises/${name}`), {
          warning: "Requests that name it will be refused.",
        }),
    },
    "There is no noise dictionary.",
  );
  const { actions } = listing.load();
  const add = (body) =>
    actions.run("Learning the noise, and checking that it lets no more impostors in", async () => {
      const made = await call("POST", "admin/noises", { body, seconds: Infinity });
      fields.reset();
      actions.status.say("good", "Added ", format.name(made.name), ".");
    });
  const fields = form(
    add,
    h("div.fields", field("Name", input("name", { required: true })), field("Recording", input("file", { type: "file", required: true }))),
    h("div.actions", submit("Add")),
  );
  fields.oninput = () => actions.status.clear();
  return [
    heading("Noise dictionaries", "Teach Sayso your own site's noise from half a minute of it, with nobody speaking nearby."),
    card("New dictionary", fields),
    card(null, listing.element),
  ];
}
