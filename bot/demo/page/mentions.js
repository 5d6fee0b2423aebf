// The list of people that typing @ opens. It writes a whole name, which is sent as a mention.

import { h } from "./dom.js";
import { tr } from "./language.js";
import { avatar } from "./people.js";

const BEFORE_CARET = /(?<![\w/])@([^@\n]*)$/;
let lists = 0;

export function mentionPicker(box, everyone) {
  const list = h("div.picker", { id: `picker${++lists}`, role: "listbox", "aria-label": tr("People"), hidden: true, tabindex: -1 });
  let [matches, active, start] = [[], 0, 0];
  box.setAttribute("aria-autocomplete", "list");
  box.setAttribute("aria-controls", list.id);

  function show(people) {
    matches = people;
    const option = (person, index) =>
      h("div", { id: `${list.id}-${index}`, role: "option", onclick: () => choose(person) }, avatar(person), h("b", {}, person.name), h("small", {}, person.title));
    list.replaceChildren(...people.map(option));
    list.hidden = !people.length;
    highlight(0);
  }

  function highlight(index) {
    if (!matches.length) return box.removeAttribute("aria-activedescendant");
    active = (index + matches.length) % matches.length;
    [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === active));
    box.setAttribute("aria-activedescendant", list.children[active].id);
    list.children[active].scrollIntoView({ block: "nearest" });
  }

  function search() {
    const found = box.value.slice(0, box.selectionStart).match(BEFORE_CARET);
    start = found?.index;
    const startsAWord = (person) => ` ${person.name.toLowerCase()}`.includes(` ${found[1].toLowerCase()}`);
    show(found ? everyone().filter(startsAWord) : []);
  }

  function write(text, from) {
    box.focus();
    box.setRangeText(text, from, box.selectionEnd, "end");
    box.dispatchEvent(new Event("input"));
  }

  const close = () => show([]);
  function choose(person) {
    write(`@${person.name} `, start);
    close();
  }

  const pick = () => choose(matches[active]);
  const keys = { ArrowDown: () => highlight(active + 1), ArrowUp: () => highlight(active - 1), Enter: pick, Tab: pick, Escape: close };
  box.addEventListener("keydown", (event) => {
    if (list.hidden || event.isComposing) return;
    if (["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) return close();
    if (event.shiftKey || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  });
  box.addEventListener("input", search);
  box.addEventListener("click", search);
  box.addEventListener("blur", close);

  const keepFocus = (event) => event.preventDefault();
  list.addEventListener("mousedown", keepFocus);
  const open = () => write(/\S$/.test(box.value.slice(0, box.selectionStart)) ? " @" : "@", box.selectionStart);
  const button = h("button.tool", { type: "button", "aria-label": tr("Mention someone"), onmousedown: keepFocus, onclick: open }, "@");
  return { list, button, close };
}
