// How a person looks, and the row of personas at the top.

import { byId, h, sync } from "./dom.js";
import { tr } from "./language.js";

const GOLDEN_ANGLE = 137.5; // keeps each new hue far from those before it

// The people of a state, each with a colour, and the bot.
export function everyone(state) {
  const people = state.people.map((person, index) => ({ ...person, hue: (280 + index * GOLDEN_ANGLE) % 360 }));
  return [{ id: state.bot, name: "askfirst", title: tr("app"), initials: "✓", isBot: true }, ...people];
}

export function avatar(person) {
  const element = h(person.isBot ? "span.avatar.bot" : "span.avatar", { "aria-hidden": "true" }, person.initials);
  element.style.setProperty("--hue", person.hue ?? 0);
  return element;
}

export function badge(parent, count, meaning) {
  Object.assign(parent.querySelector(".badge"), { hidden: !count, textContent: count > 99 ? "99+" : count, title: `${count} ${meaning}` });
}

export function drawPeople(state, me, become) {
  const people = everyone(state).filter((person) => !person.isBot);
  const chip = (person) =>
    h(
      "label.person",
      { title: `${person.name}: ${person.title} (${person.id})` },
      h("input", { type: "radio", name: "person", "aria-label": person.name, onchange: () => become(person.id) }),
      avatar(person),
      h("span.who", {}, h("b", {}, person.name), h("small", {}, person.title)),
      h("span.badge"),
    );
  const nodeOf = sync(byId("people"), people, (person) => person.id, chip, (p) => [p.name, p.title, p.initials].join());
  for (const person of people) {
    const node = nodeOf(person.id);
    badge(node, person.waiting, tr("waiting for them"));
    if (person.id === me && !node.control.checked) {
      node.control.checked = true;
      node.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
  }
}
