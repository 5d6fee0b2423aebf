// The page's state: who you are, where you are, and the latest state from the server.

import { drawChat } from "./chat.js";
import { composer, MENTION } from "./composer.js";
import { byId, h, sync } from "./dom.js";
import { drawHome } from "./home.js";
import { tr, translatePage } from "./language.js";
import { drawModal } from "./modal.js";
import { drawPanels } from "./panels.js";
import { badge, drawPeople, everyone } from "./people.js";
import { saveSession, session } from "./session.js";

// A place is a channel's id, or one of these.
const [HOME, DIRECT, BEHIND] = ["home", "direct", "behind"];
const STOPPED = tr("The demo does not answer. If it has stopped, start it again with askfirst demo.");

let state = null;
let listening = new AbortController();

const channelId = () => (session.place === DIRECT ? state.direct : session.place);
const inChannel = (id) => state.messages.filter((message) => message.channel === id);

const app = {
  everyone: () => everyone(state),
  nameOf: (id) => [...everyone(state), ...state.channels].find((named) => named.id === id)?.name ?? id,
  // Whatever shows a name is drawn again when a reload of the settings changes the people.
  versionOf: (shown) => JSON.stringify([shown, state.people.map((person) => [person.name, person.initials])]),
  async act(action, report = showProblem) {
    try {
      const body = JSON.stringify({ as: session.me, ...action });
      const response = await fetch("act", { method: "POST", headers: { "Content-Type": "application/json" }, body });
      const reply = await response.json();
      report(reply.problem);
      return response.ok ? reply : null;
    } catch {
      report(STOPPED);
      return null;
    }
  },
  follow(url) {
    const [, channel, message] = url.match(/archives\/(\w+)\/(p\d+)/) ?? [];
    if (!inChannel(channel).length) return showProblem(tr("That message is in a conversation that you cannot see."));
    go(channel === state.direct ? DIRECT : channel);
    byId(message)?.focus();
  },
};

const say = (text, files) => app.act({ do: "say", channel: channelId(), text, files });
const box = composer(tr("Message"), app, say);

function showProblem(problem) {
  byId("problem").hidden = !problem;
  byId("problem").textContent = problem ?? "";
}

function go(place) {
  session.place = place;
  showProblem();
  draw();
}

function become(id) {
  session.me = id;
  listening.abort();
  // Until their own state comes, they see nothing that was for the last persona alone.
  const messages = state.messages.filter((message) => !message.only_for && message.channel !== state.direct);
  const { direct } = state.people.find((person) => person.id === id);
  state = { ...state, version: "", direct, messages, home: null, modal: null };
  showProblem();
  draw();
}

function unread(channel) {
  const [key, messages] = [`${session.me} ${channel}`, inChannel(channel)];
  if (channel === channelId() && messages.length) session.read[key] = messages.at(-1).ts;
  return messages.filter((message) => message.ts > (session.read[key] ?? "") && message.user !== session.me).length;
}

function drawPlaces() {
  const { waiting } = state.people.find((person) => person.id === session.me);
  const places = [
    ...state.channels.map(({ id, name }) => ({ id, label: `# ${name}`, count: unread(id) })),
    { id: DIRECT, label: tr("Direct message"), short: tr("DM"), count: unread(state.direct) },
    { id: HOME, label: tr("App Home"), short: tr("Home"), count: waiting, meaning: tr("waiting for you") },
    { id: BEHIND, label: tr("Behind the scenes"), short: tr("Data") },
  ];
  const key = (place) => place.id;
  const tab = ({ id, label, short }) =>
    h(
      "button",
      { type: "button", "data-place": id, "aria-label": label, onclick: () => go(id) },
      h("span.long", {}, label),
      h("span.short", {}, short ?? label),
      h("span.badge"),
    );
  const nodeOf = sync(byId("places"), places, key, tab, key);
  for (const { id, count, meaning } of places) {
    nodeOf(id).setAttribute("aria-current", id === session.place);
    badge(nodeOf(id), count, meaning ?? tr("unread"));
  }
}

function drawBanner() {
  const model = state.model
    ? tr("The model is {model}.", state)
    : tr("The model is scripted, but only its choices: the bot, the rules, the tools and every figure are real.");
  const warning = state.ownTools ? `${tr("Your own tools really run here, against whatever they connect to.")} ` : "";
  byId("banner").replaceChildren(h("b", {}, warning), `${model} ${tr("The people are fictional.")}`);
  byId("banner").classList.toggle("warning", state.ownTools);
}

function drawSuggestions() {
  // An operator's own tools really run, so their suggestions wait in the box to be filled in.
  const choose = ({ text, files }) =>
    state.ownTools ? box.offer(text) : say((session.place === DIRECT || text.startsWith("/") ? "" : MENTION) + text, files);
  const chip = (s) => h("button", { type: "button", title: s.text, onclick: () => choose(s) }, s.label);
  sync(byId("suggestions"), state.suggestions, (s) => s.label, chip);
}

function draw() {
  const places = [...state.channels.map((channel) => channel.id), DIRECT, HOME, BEHIND];
  if (!places.includes(session.place)) session.place = places[0];
  const { me, place } = session;
  document.body.dataset.place = place;
  document.body.dataset.me = state.me;
  byId("scroller").hidden = byId("compose").hidden = place === HOME;
  box.needsMention(place !== DIRECT);
  drawPeople(state, me, become);
  drawPlaces();
  drawBanner();
  drawSuggestions();
  drawChat(channelId(), me, inChannel(channelId()), app);
  drawHome(place === HOME ? me : null, state.home, app);
  drawPanels(state, app);
  drawModal(state.modal, app);
  saveSession();
}

async function listen() {
  for (;;) {
    listening = new AbortController();
    let latest;
    try {
      const query = new URLSearchParams({ as: session.me, after: state?.version ?? "" });
      latest = await (await fetch(`state?${query}`, { signal: listening.signal })).json();
      listening.signal.throwIfAborted();
    } catch (error) {
      if (error.name === "AbortError") continue;
      showProblem(STOPPED);
      await new Promise((resume) => setTimeout(resume, 2000));
      continue;
    }
    if (state && state.run !== latest.run) return location.reload();
    if (byId("problem").textContent === STOPPED) showProblem();
    state = latest;
    session.me = state.me;
    draw();
  }
}

// A wide window has no such place: it shows the panels beside the chat.
const wide = matchMedia("(min-width: 901px)");
function leavePanels() {
  if (!wide.matches || session.place !== BEHIND) return;
  session.place = null;
  if (state) draw();
}

translatePage();
wide.addEventListener("change", leavePanels);
leavePanels();
byId("compose").append(box);
byId("skip").addEventListener("click", () => app.act({ do: "skip" }));
listen();
