// Slack's text formats as HTML. `host` provides nameOf(id) and follow(url).

import { h } from "./dom.js";
import { locale } from "./language.js";

const MARKUP = /<([^<>]+)>|`([^`\n]+)`|\*([^*\n]+)\*|(?<!\w)_([^_\n]+)_(?!\w)/g;
const STYLES = { bold: "strong", italic: "em", strike: "del", code: "code" };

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
    const weekday = target.includes("{date_long}") ? "long" : undefined;
    return when.toLocaleString(locale, { weekday, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
  }
  return h("button.link", { type: "button", onclick: () => host.follow(target) }, label ?? target);
}

export const text = (object, host) => (object.type === "mrkdwn" ? mrkdwn(object.text, host) : object.text);

export function richElement(element, host) {
  const styles = Object.keys(element.style ?? {});
  const inner = element.type === "user" ? mention(element.user_id, host) : element.text;
  return styles.reduce((node, style) => h(STYLES[style], {}, node), inner);
}
