// Block Kit as HTML. `host` provides nameOf(id), follow(url) and click(action).

import { drawChart } from "./chart.js";
import { control } from "./controls.js";
import { h } from "./dom.js";
import { input } from "./inputs.js";
import { tr } from "./language.js";
import { richElement, text } from "./text.js";

const RICH = { rich_text_quote: "blockquote", rich_text_preformatted: "pre" };

export function table([head, ...rows]) {
  const line = (cells, tag) => h("tr", {}, cells.map((cell) => h(tag, {}, cell)));
  return h("table", {}, h("thead", {}, line(head, "th")), h("tbody", {}, rows.map((r) => line(r, "td"))));
}

function section(block, host) {
  const paragraph = (object) => h("p", {}, text(object, host));
  const words = h("div", {}, block.text && paragraph(block.text), block.fields && h("div.columns", {}, block.fields.map(paragraph)));
  return h("div.section", {}, words, block.accessory && control(block.accessory, block, host));
}

const controls = (block, host) => h("div.actions", {}, block.elements.map((element) => control(element, block, host)));

const BLOCKS = {
  header: (block) => h("h3", {}, block.text.text),
  divider: () => h("hr"),
  section,
  context: (block, host) => h("p.context", {}, block.elements.map((e) => h("span", {}, text(e, host)))),
  actions: controls,
  context_actions: controls,
  rich_text: (block, host) =>
    h("div", {}, block.elements.map((p) => h(RICH[p.type] ?? "p", {}, p.elements.map((e) => richElement(e, host))))),
  table: (block) => h("div.wide", { tabindex: 0 }, table(block.rows.map((row) => row.map((c) => c.text)))),
  input,
  data_visualization: drawChart,
  markdown(block) {
    const element = h("div.markdown.wide");
    element.innerHTML = block.html; // rendered by the server, with raw HTML off
    for (const link of element.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noreferrer" });
    return element;
  },
};

export function drawBlocks(blocks, host) {
  const unknown = (block) => h("p.context", {}, tr("(a {type} block, which this page cannot draw)", block));
  return blocks.map((block) => (BLOCKS[block.type] ?? unknown)(block, host));
}
