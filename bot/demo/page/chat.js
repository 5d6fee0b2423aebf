// Messages and their threads.

import { drawBlocks } from "./blocks.js";
import { composer } from "./composer.js";
import { byId, h, sync } from "./dom.js";
import { locale, tr } from "./language.js";
import { avatar } from "./people.js";
import { mrkdwn } from "./text.js";

const NEAR_END = 60; // pixels
let last = {}; // the place, its newest message and its height, as they were last drawn

const idOf = (message) => `p${message.ts.replace(".", "")}`;

function drawFile(file) {
  if (file.mode === "tombstone") return h("span.file", {}, tr("This file was deleted."));
  return h("a.file", { href: `file/${file.id}`, download: file.name }, `📄 ${file.name}`);
}

function drawMessage(message, app) {
  const author = app.everyone().find((person) => person.id === message.user);
  const host = { ...app, click: (action) => app.act({ do: "click", channel: message.channel, ts: message.ts, action }) };
  const isCard = message.blocks[0]?.type === "header";
  const body = message.blocks.length ? drawBlocks(message.blocks, host) : message.text.trim() && h("p", {}, mrkdwn(message.text, host, false));
  const files = (message.files ?? []).map(drawFile);
  const time = new Date(message.ts * 1000).toLocaleTimeString(locale, { hour: "numeric", minute: "2-digit" });
  return h(
    message.only_for ? "article.message.private" : "article.message",
    { id: idOf(message), tabindex: -1 },
    avatar(author),
    h(
      "div.content",
      {},
      h("p.byline", {}, h("b", {}, author.name), h("time", {}, time), message.only_for && h("i", {}, tr("Only visible to you"))),
      h(isCard ? "div.blocks.card" : "div.blocks", {}, body, files, message.reactions?.length ? h("p", {}, "👀") : null),
    ),
  );
}

function drawThread(root, app) {
  const box = composer(tr("Reply in thread"), app, (text, files) => app.act({ do: "say", channel: root.channel, thread: root.ts, text, files }));
  box.needsMention(!root.channel.startsWith("D"));
  const reply = h("details.reply", { ontoggle: () => reply.open && box.box.focus() }, h("summary", {}, tr("Reply")), box);
  return h("section.thread", {}, h("div.root"), h("div.replies"), !root.only_for && reply);
}

function drawThreads(parent, messages, app) {
  const ts = (message) => message.ts;
  const roots = messages.filter((message) => !message.thread_ts);
  const nodeOf = sync(parent, roots, ts, (root) => drawThread(root, app), ts);
  for (const root of roots) {
    const [top, replies] = nodeOf(root.ts).children;
    const draw = (message) => drawMessage(message, app);
    sync(top, [root], ts, draw, app.versionOf);
    sync(replies, messages.filter((m) => m.thread_ts === root.ts), ts, draw, app.versionOf);
  }
}

// The chat follows what is new, unless the reader has scrolled back and it is not theirs.
export function drawChat(place, me, messages, app) {
  const scroller = byId("scroller");
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END;
  drawThreads(byId("threads"), messages, app);
  byId("empty").hidden = messages.length > 0;

  const newest = messages.at(-1);
  const fresh = messages.filter((message) => message.ts > (last.ts ?? ""));
  const isOwn = fresh.some((message) => message.user === me || message.only_for);
  const toEnd = () => (scroller.scrollTop = scroller.scrollHeight);
  if (newest && (place !== last.place || isOwn || (wasAtEnd && fresh.length))) {
    const isLast = (newest.thread_ts ?? newest.ts) === messages.findLast((m) => !m.thread_ts)?.ts;
    if (isLast) toEnd();
    else byId(idOf(newest))?.scrollIntoView({ block: "nearest" });
  } else if (wasAtEnd && scroller.scrollHeight !== last.height) toEnd();
  const ts = place === last.place && !fresh.length ? last.ts : newest?.ts;
  last = { place, ts, height: scroller.scrollHeight };
}
