import { call, path } from "../api.js";
import { Status, badge, card, field, form, h, heading, input, submit } from "../dom.js";
import * as format from "../format.js";
import { Listing } from "../tables.js";

export function noises() {
  const status = new Status();
  const listing = new Listing(
    "admin/noises",
    {
      Name: ({ name }) => h("strong", format.name(name)),
      Added: (noise) => (noise.bundled ? badge("bundled") : format.moment(noise.created_at)),
      Actions: ({ name, bundled }) =>
        !bundled &&
        listing.action("Delete", name, () => call("DELETE", path`admin/noises/${name}`), "Requests that name it will be refused."),
    },
    "There is no noise dictionary.",
  );
  const add = (body) =>
    status.run("Learning the noise, and checking that it lets no more impostors in", async () => {
      const made = await call("POST", "admin/noises", { body });
      await listing.load();
      status.say("good", "Added ", format.name(made.name), ".");
    });
  return [
    heading("Noise dictionaries", "Teach Sayso your own site's noise from half a minute of it, with nobody speaking nearby."),
    card(
      "New dictionary",
      form(
        add,
        h("div.fields", field("Name", input("name", { required: true })), field("Recording", input("file", { type: "file", required: true }))),
        h("div.actions", submit("Add")),
      ),
      status.element,
    ),
    card(null, listing.element),
  ];
}
