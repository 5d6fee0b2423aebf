// The page's state: who you are, where you are, and the latest state from the server.

import { drawBlocks } from "./blocks.js";
import { avatar, composer, drawThreads } from "./chat.js";
import { byId, h, sync } from "./dom.js";
import { drawModal } from "./modal.js";
import { drawPanels } from "./panels.js";

const [HOME, DIRECT, BEHIND] = ["home", "direct", "behind"];
const STOPPED = "The demo has stopped. Start it again with askfirst demo.";

let state = null;
let me = "";
let place = null; // a channel's id, or one of the three above
let listening = new AbortController();
let lastShown = "";
const read = new Map(); // by persona and channel: how many messages they have seen

const channelId = () => (place === DIRECT ? state.direct : place);
const inChannel = (id) => state.messages.filter((message) => message.channel === id);

const app = {
  nameOf: (id) => (id === state.bot ? "askfirst" : ([...state.people, ...state.channels].find((p) => p.id === id)?.name ?? id)),
  async act(action) {
    try {
      const body = JSON.stringify({ as: me, ...action });
      const response = await fetch("act", { method: "POST", headers: { "Content-Type": "application/json" }, body });
      const reply = await response.json();
      showProblem(reply.problem);
      return response.ok ? reply : null;
    } catch {
      showProblem(STOPPED);
      return null;
    }
  },
  follow(url) {
    const [, channel, message] = url.match(/archives\/(\w+)\/(p\d+)/) ?? [];
    if (!inChannel(channel).length) return showProblem("That message is in a conversation that you cannot see.");
    go(channel === state.direct ? DIRECT : channel);
    byId(message)?.focus();
  },
};

const say = (text, files) => app.act({ do: "say", channel: channelId(), text, files });
const box = composer("Message", say);

function showProblem(problem) {
  byId("problem").hidden = !problem;
  byId("problem").textContent = problem ?? "";
}

function go(next) {
  place = next;
  showProblem();
  if (place === HOME) app.act({ do: "home" });
  draw();
}

function switchPersona(id) {
  me = id;
  listening.abort();
  if (place === HOME) app.act({ do: "home" });
}

function badge(parent, count, meaning) {
  const element = parent.querySelector(".badge");
  Object.assign(element, { hidden: !count, textContent: count, title: `${count} ${meaning}` });
}

function drawPeople() {
  const id = (person) => person.id;
  const chip = (person) =>
    h(
      "label.person",
      {},
      h("input", { type: "radio", name: "person", "aria-label": person.name, checked: person.id === me, onchange: () => switchPersona(person.id) }),
      avatar(person.id, person.name),
      h("span.who", {}, h("b", {}, person.name), h("small", {}, person.title)),
      h("span.badge"),
    );
  const nodeOf = sync(byId("people"), state.people, id, chip, id);
  for (const person of state.people) badge(nodeOf(person.id), person.waiting, "waiting for their approval");
}

function drawPlaces() {
  const places = [
    ...state.channels.map((channel) => [channel.id, `# ${channel.name}`, channel.id]),
    [DIRECT, "Direct message", state.direct],
    [HOME, "App Home"],
    [BEHIND, "Behind the scenes"],
  ];
  const key = ([name]) => name;
  const tab = ([name, label]) =>
    h("button", { type: "button", "data-place": name, onclick: () => go(name) }, label, h("span.badge", { "aria-hidden": "true" }));
  const nodeOf = sync(byId("places"), places, key, tab, key);
  for (const [name, , channel] of places) {
    const count = inChannel(channel).length;
    if (name === place) read.set(me + channel, count);
    nodeOf(name).setAttribute("aria-current", name === place);
    badge(nodeOf(name), Math.max(0, count - (read.get(me + channel) ?? 0)), "unread");
  }
}

function drawBanner() {
  const model = state.model
    ? `The model is ${state.model}.`
    : "The model is scripted, but only its choices: the bot, the rules, the tools and every figure are real.";
  const warning = state.ownTools ? "Your own tools really run here, against whatever they connect to. " : "";
  byId("banner").replaceChildren(h("b", {}, warning), `${model} The people are fictional.`);
  byId("banner").classList.toggle("warning", state.ownTools);
}

function drawChat() {
  const messages = inChannel(channelId());
  const scroller = byId("scroller");
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
  drawThreads(byId("threads"), messages, app);
  byId("empty").hidden = messages.length > 0 || place === HOME;
  byId("home").hidden = place !== HOME;
  byId("compose").hidden = place === HOME;
  const inHome = { ...app, click: (label, block) => app.act({ do: "click", block, label }) };
  sync(byId("home"), state.home ? [state.home] : [], () => HOME, (view) => h("div.blocks", {}, drawBlocks(view.blocks, inHome)));
  box.needsMention(place !== DIRECT);

  const newest = messages.at(-1);
  if (newest && (newest.ts !== lastShown || wasAtEnd)) {
    const isLast = (newest.thread_ts ?? newest.ts) === messages.findLast((m) => !m.thread_ts)?.ts;
    if (isLast) scroller.scrollTop = scroller.scrollHeight;
    else if (newest.ts !== lastShown) byId(`p${newest.ts.replace(".", "")}`)?.scrollIntoView({ block: "nearest" });
  }
  lastShown = newest?.ts;
}

function drawSuggestions() {
  // An operator's own tools really run, so their suggestions wait in the box to be filled in.
  const choose = ({ text, files }) =>
    state.ownTools ? box.offer(text) : say((place === DIRECT || text.startsWith("/") ? "" : "@askfirst ") + text, files);
  const chip = (s) => h("button", { type: "button", title: s.text, onclick: () => choose(s) }, s.label);
  sync(byId("suggestions"), state.suggestions, (s) => s.label, chip);
}

function draw() {
  place ??= state.channels[0].id;
  document.body.dataset.place = place;
  document.body.dataset.me = state.me;
  drawPeople();
  drawPlaces();
  drawBanner();
  drawSuggestions();
  drawChat();
  drawPanels(state, app);
  drawModal(state.modal, app);
}

async function listen() {
  for (;;) {
    listening = new AbortController();
    try {
      const query = new URLSearchParams({ as: me, after: state?.me === me ? state.version : "" });
      state = await (await fetch(`state?${query}`, { signal: listening.signal })).json();
    } catch (error) {
      if (error.name === "AbortError") continue;
      showProblem(STOPPED);
      await new Promise((resume) => setTimeout(resume, 2000));
      continue;
    }
    if (byId("problem").textContent === STOPPED) location.reload();
    me = state.me;
    draw();
  }
}

byId("compose").append(box);
byId("skip").addEventListener("click", () => app.act({ do: "skip" }));
listen();
