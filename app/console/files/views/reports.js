import { call, get, path } from "../api.js";
import { button } from "../controls.js";
import { badge, card, download, h, heading, link } from "../dom.js";
import * as format from "../format.js";
import { Panel, Status } from "../status.js";
import { Listing } from "../tables.js";

export const reports = (id) => (id ? oneReport(id) : allReports());

function allReports() {
  const listing = new Listing(
    "admin/reports",
    {
      Report: ({ id, name, bundled }) => [
        link(path`#admin/reports/${id}`, format.name(name)),
        bundled && [" ", badge("bundled")],
      ],
      Made: (report) => format.moment(report.created_at),
      Speakers: (report) => report.speakers,
      Conditions: (report) => report.conditions.length,
      Method: ({ summary: [first] }) => first && format.method(first),
      "Owners accepted": ({ summary: [first] }) => format.complement(first?.false_reject_rate),
      "Impostors accepted": ({ summary: [first] }) => format.percent(first?.false_accept_rate),
      EER: ({ summary: [first] }) => format.percent(first?.mean_eer),
      Actions: ({ id, name, bundled }) =>
        !bundled &&
        listing.actions.button("Delete", name, () => call("DELETE", path`admin/reports/${id}`), { warning: "It cannot be brought back." }),
    },
    ["There is no report yet. ", link("#admin/evaluations", "Run an evaluation"), "."],
  );
  return [
    heading("Reports", "Each row gives the means of a report's first method over its conditions. A bundled one came with the models, and was not measured here."),
    card(null, listing.load().element),
  ];
}

function oneReport(id) {
  const target = path`admin/reports/${id}`;
  const status = new Status();
  const save = (kind) =>
    status.run("Downloading", async () => {
      const content = await get(target, { format: kind });
      download(content instanceof Blob ? content : new Blob([JSON.stringify(content)]), `report-${id}.${kind}`);
    });
  const panel = new Panel();
  panel.show(async () => {
    const page = await get(target, { format: "html" });
    return [
      h("div.actions", ["html", "csv", "json"].map((kind) => button(`Save ${kind.toUpperCase()}`, () => save(kind), "small"))),
      status.element,
      framed(await page.text()),
    ];
  });
  return [heading("Report", link("#admin/reports", "← All reports")), panel.element];
}

/** The service's own page, in a frame that runs no script and grows with what it holds. */
function framed(page) {
  const source = new URL("../frame.html", import.meta.url);
  const frame = h("iframe.report", { title: "Tables and plots", sandbox: "allow-same-origin", src: source });
  frame.onload = () => {
    const root = frame.contentDocument.documentElement;
    root.innerHTML = page;
    new ResizeObserver(() => (frame.style.height = `${root.offsetHeight + 4}px`)).observe(root);
  };
  return frame;
}
