// The side panels: the shop's rows, the inbox and the audit log.

import { table } from "./blocks.js";
import { byId, h, sync } from "./dom.js";
import { tr } from "./language.js";

// A row that appears or changes after the first drawing is highlighted for a moment.
const highlight = (isNew) => (isNew ? ".changed" : "");

function drawShop(tables) {
  const frame = ([name, rows]) => {
    const element = table([Object.keys(rows[0] ?? {})]);
    element.setAttribute("aria-label", name);
    return element;
  };
  const name = ([key]) => key;
  const nodeOf = sync(byId("shop"), Object.entries(tables), name, frame, name);
  for (const [key, rows] of Object.entries(tables)) {
    const draw = (row, isNew) => {
      const node = h(`tr${highlight(isNew)}`, {}, row.map((cell) => h("td", {}, String(cell))));
      if (isNew && byId("shop").offsetParent) queueMicrotask(() => node.scrollIntoView({ block: "nearest" }));
      return node;
    };
    sync(nodeOf(key).tBodies[0], rows.map(Object.values), (row) => row[0], draw);
  }
}

function drawMail(mail, isNew) {
  return h(`article.mail${highlight(isNew)}`, {}, h("b", {}, mail.subject), h("small", {}, tr("to {address}", { address: mail.to })), h("p", {}, mail.body.trim()));
}

export function drawPanels(state, app) {
  byId("shop-panel").hidden = !state.shop;
  byId("inbox-panel").hidden = !state.inbox;
  if (state.shop) drawShop(state.shop);
  const mails = (state.inbox ?? []).map((mail, index, all) => ({ ...mail, number: all.length - index }));
  sync(byId("inbox"), mails, (mail) => mail.number, drawMail);

  const drawEntry = (entry, isNew) => {
    const about = [entry.call_id && `#${entry.call_id} ${entry.tool}`, entry.actor && app.nameOf(entry.actor)];
    const words = h("span", {}, h("b", {}, entry.event), " ", about.filter(Boolean).join(" · "));
    return h(`p.entry${highlight(isNew)}`, {}, h("small", {}, String(entry.seq)), words, h("code", {}, entry.hash));
  };
  sync(byId("audit"), state.audit, (entry) => entry.seq, drawEntry);
  byId("skip").textContent = state.hoursSkipped ? tr("Skip 13 hours (now +{hours})", { hours: state.hoursSkipped }) : tr("Skip 13 hours");
}
