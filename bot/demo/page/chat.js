// Messages, threads and the boxes to type in.

import { drawBlocks, mrkdwn } from "./blocks.js";
import { h, sync } from "./dom.js";

const MENTION = "@askfirst ";

export function avatar(id, name, isBot) {
  const initials = name.split(" ").map((word) => word[0]).join("").slice(0, 2);
  const element = h(isBot ? "span.avatar.bot" : "span.avatar", { "aria-hidden": "true" }, isBot ? "✓" : initials);
  element.style.setProperty("--hue", [...id].reduce((sum, char) => sum * 7 + char.charCodeAt(0), 0) % 360);
  return element;
}

function toBase64(blob) {
  return new Promise((resolve) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result.split(",")[1] ?? "") });
    reader.readAsDataURL(blob);
  });
}

// In a channel the bot answers only when it is mentioned, so the box starts with the mention.
export function composer(label, send) {
  const box = h("input", { "aria-label": label, placeholder: label, autocomplete: "off" });
  const face = h("span", {}, "📎");
  const showCount = () => (face.textContent = `📎${picker.files.length || ""}`);
  const picker = h("input", { type: "file", multiple: true, "aria-label": "Attach files", onchange: showCount });
  let lead = "";
  async function submit(event) {
    event.preventDefault();
    const typed = box.value;
    const text = typed.replace(/^@askfirst\s+(?=\/|@askfirst)/, "").trim();
    if (!text || text === lead.trim()) return;
    box.value = lead;
    const files = await Promise.all([...picker.files].map(async (file) => [file.name, await toBase64(file)]));
    picker.value = "";
    showCount();
    if (!(await send(text, Object.fromEntries(files))) && box.value === lead) box.value = typed;
  }
  const form = h("form.composer", { onsubmit: submit }, box, h("label.attach", {}, face, picker), h("button", {}, "Send"));
  return Object.assign(form, {
    box,
    needsMention(needed) {
      const wasBlank = box.value === lead;
      lead = needed ? MENTION : "";
      if (wasBlank) box.value = lead;
    },
    offer(text) {
      box.value = lead + text;
      box.focus();
    },
  });
}

function drawMessage(message, app) {
  const name = app.nameOf(message.user);
  const host = { ...app, click: (label) => app.act({ do: "click", channel: message.channel, ts: message.ts, label }) };
  const isCard = message.blocks[0]?.type === "header";
  const body = message.blocks.length ? drawBlocks(message.blocks, host) : message.text.trim() && h("p", {}, mrkdwn(message.text, host, false));
  const files = (message.files ?? []).map((file) => h("a.file", { href: `file/${file.id}`, download: file.name }, `📄 ${file.name}`));
  const time = new Date(message.ts * 1000).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
  return h(
    message.only_for ? "article.message.private" : "article.message",
    { id: `p${message.ts.replace(".", "")}`, tabindex: -1 },
    avatar(message.user, name, message.bot_id),
    h(
      "div.content",
      {},
      h("p.byline", {}, h("b", {}, name), h("time", {}, time), message.only_for && h("i", {}, "Only visible to you")),
      h(isCard ? "div.blocks.card" : "div.blocks", {}, body, files, message.reactions?.length ? h("p", {}, "👀") : null),
    ),
  );
}

function drawThread(root, app) {
  const box = composer("Reply in thread", (text, files) => app.act({ do: "say", channel: root.channel, thread: root.ts, text, files }));
  box.needsMention(!root.channel.startsWith("D"));
  const reply = h("details.reply", { ontoggle: () => reply.open && box.box.focus() }, h("summary", {}, "Reply"), box);
  return h("section.thread", {}, h("div.root"), h("div.replies"), !root.only_for && reply);
}

export function drawThreads(parent, messages, app) {
  const ts = (message) => message.ts;
  const roots = messages.filter((message) => !message.thread_ts);
  const nodeOf = sync(parent, roots, ts, (root) => drawThread(root, app), ts);
  for (const root of roots) {
    const [top, replies] = nodeOf(root.ts).children;
    sync(top, [root], ts, (message) => drawMessage(message, app));
    sync(replies, messages.filter((m) => m.thread_ts === root.ts), ts, (message) => drawMessage(message, app));
  }
}
