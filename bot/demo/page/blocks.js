// Block Kit as HTML. `host` provides nameOf(userId), click(label, blockIndex) and follow(url).

import { drawChart } from "./chart.js";
import { h } from "./dom.js";

const MARKUP = /<([^<>]+)>|`([^`\n]+)`|\*([^*\n]+)\*|(?<!\w)_([^_\n]+)_(?!\w)/g;
const STYLES = { bold: "strong", italic: "em", strike: "del", code: "code" };
const RICH = { rich_text_quote: "blockquote", rich_text_preformatted: "pre" };

const decode = (text) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
const mention = (id, host) => h("span.mention", {}, `@${host.nameOf(id)}`);

export function mrkdwn(text, host, styled = true) {
  const nodes = [];
  let done = 0;
  for (const match of text.matchAll(styled ? MARKUP : /<([^<>]+)>/g)) {
    const [whole, special, code, bold, italic] = match;
    nodes.push(decode(text.slice(done, match.index)));
    if (special) nodes.push(reference(special, host));
    else if (code) nodes.push(h("code", {}, decode(code)));
    else nodes.push(h(bold ? "strong" : "em", {}, mrkdwn(bold ?? italic, host)));
    done = match.index + whole.length;
  }
  return [...nodes, decode(text.slice(done))];
}

function reference(inside, host) {
  const [target, label] = inside.split("|").map(decode);
  if (target.startsWith("@")) return mention(target.slice(1), host);
  if (target.startsWith("#")) return h("span.mention", {}, `#${host.nameOf(target.slice(1))}`);
  if (target.startsWith("!date^")) {
    const when = new Date(target.split("^")[1] * 1000);
    return when.toLocaleString([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
  }
  return h("button.link", { type: "button", onclick: () => host.follow(target) }, label ?? target);
}

const text = (object, host) => (object.type === "mrkdwn" ? mrkdwn(object.text, host) : object.text);

function richElement(element, host) {
  const styles = Object.keys(element.style ?? {});
  const inner = element.type === "user" ? mention(element.user_id, host) : element.text;
  return styles.reduce((node, style) => h(STYLES[style], {}, node), inner);
}

function control(element, host) {
  const button = (label, style) =>
    h("button.action", { type: "button", "data-style": style, onclick: () => host.click(label) }, label);
  if (element.type === "button") return button(element.text.text, element.style);
  const options = element.options.map((option) => button(option.text.text));
  return h("details.overflow", {}, h("summary.action", { "aria-label": "More options" }, "···"), options);
}

function input(block) {
  const { element } = block;
  const common = { name: block.block_id, maxlength: element.max_length ?? 3000 };
  let field;
  if (element.type === "static_select") {
    const chosen = element.initial_option?.value;
    const options = element.options.map((o) => h("option", { selected: o.value === chosen }, o.text.text));
    field = h("select", common, (block.optional || !chosen) && h("option"), options);
  } else if (element.type === "datepicker") {
    field = h("input", { ...common, type: "date", value: element.initial_date });
  } else if (element.multiline) {
    field = h("textarea", { ...common, rows: 6 }, element.initial_value);
  } else {
    field = h("input", { ...common, value: element.initial_value, autocomplete: "off" });
  }
  return h(
    "div.field",
    {},
    h("label", {}, h("span", {}, block.label.text, block.optional && h("small", {}, " (optional)")), field),
    h("p.error", { role: "alert" }),
    block.hint && h("p.hint", {}, block.hint.text),
  );
}

export function table([head, ...rows]) {
  const line = (cells, tag) => h("tr", {}, cells.map((cell) => h(tag, {}, cell)));
  return h("table", {}, h("thead", {}, line(head, "th")), h("tbody", {}, rows.map((r) => line(r, "td"))));
}

const BLOCKS = {
  header: (block) => h("h3", {}, block.text.text),
  divider: () => h("hr"),
  section: (block, host) =>
    h("div", {}, [block.text, ...(block.fields ?? [])].map((t) => t && h("p", {}, text(t, host)))),
  context: (block, host) => h("p.context", {}, block.elements.map((e) => text(e, host))),
  actions: (block, host) => h("div.actions", {}, block.elements.map((e) => control(e, host))),
  rich_text: (block, host) =>
    h("div", {}, block.elements.map((p) => h(RICH[p.type] ?? "p", {}, p.elements.map((e) => richElement(e, host))))),
  table: (block) => h("div.wide", { tabindex: 0 }, table(block.rows.map((row) => row.map((c) => c.text)))),
  input,
  data_visualization: drawChart,
  context_actions({ elements: [thumbs] }, host) {
    const thumb = ({ text: { text: label } }, face) => {
      const choose = () => {
        for (const other of row.children) other.setAttribute("aria-pressed", other === button);
        host.click(label);
      };
      const button = h("button", { type: "button", "aria-label": label, title: label, onclick: choose }, face);
      return button;
    };
    const row = h("div.thumbs", {}, thumb(thumbs.positive_button, "👍"), thumb(thumbs.negative_button, "👎"));
    return row;
  },
  markdown(block) {
    const element = h("div.markdown.wide");
    element.innerHTML = block.html; // rendered by the server, with raw HTML off
    for (const link of element.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noreferrer" });
    return element;
  },
};

export function drawBlocks(blocks, host) {
  const unknown = (block) => h("p.context", {}, `(a ${block.type} block, which this page cannot draw)`);
  const within = (index) => ({ ...host, click: (label) => host.click(label, index) });
  return blocks.map((block, index) => (BLOCKS[block.type] ?? unknown)(block, within(index)));
}
