// Buttons and menus. As in Slack, each sends the ids and the value that it was drawn with, so a
// click on a card that is out of date is a click on the old card.

import { h } from "./dom.js";
import { tr } from "./language.js";

const GAP = 4;

function menu(element, send, face, label) {
  const item = (option) => {
    const choose = () => {
      list.hidePopover();
      send({ selected_option: option });
    };
    return h("button", { type: "button", onclick: choose }, option.text.text);
  };
  function place({ newState }) {
    if (newState !== "open") return;
    const at = opener.getBoundingClientRect();
    const fitsBelow = at.bottom + GAP + list.offsetHeight <= innerHeight;
    list.style.top = `${fitsBelow ? at.bottom + GAP : Math.max(GAP, at.top - GAP - list.offsetHeight)}px`;
    list.style.left = `${Math.max(GAP, Math.min(at.left, innerWidth - list.offsetWidth - GAP))}px`;
  }
  const list = h("div.menu", { popover: "auto", ontoggle: place }, element.options.map(item));
  const opener = h("button.action", { type: "button", "aria-label": label }, face);
  opener.popoverTargetElement = list;
  return h("div", {}, opener, list);
}

function thumbs(element, send) {
  const thumb = ({ text, value }, face) => {
    const choose = () => {
      for (const other of row.children) other.setAttribute("aria-pressed", other === button);
      send({ text, value });
    };
    const button = h("button", { type: "button", "aria-label": text.text, title: text.text, onclick: choose }, face);
    return button;
  };
  const row = h("div.thumbs", {}, thumb(element.positive_button, "👍"), thumb(element.negative_button, "👎"));
  return row;
}

const CONTROLS = {
  button: ({ text, value, style }, send) =>
    h("button.action", { type: "button", "data-style": style, onclick: () => send({ text, value }) }, text.text),
  overflow: (element, send) => menu(element, send, "···", tr("More options")),
  static_select: (element, send) => menu(element, send, element.placeholder?.text ?? tr("Select an item")),
  feedback_buttons: thumbs,
};

export function control(element, block, host) {
  const { type, action_id } = element;
  const send = (chosen) => host.click({ type, action_id, block_id: block.block_id, ...chosen });
  return CONTROLS[type]?.(element, send) ?? h("p.context", {}, tr("(a {type} element, which this page cannot draw here)", { type }));
}
