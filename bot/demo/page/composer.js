// The box to type a message in.

import { h } from "./dom.js";
import { tr } from "./language.js";
import { mentionPicker } from "./mentions.js";

export const MENTION = "@askfirst ";

function toBase64(blob) {
  return new Promise((resolve) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result.split(",")[1] ?? "") });
    reader.readAsDataURL(blob);
  });
}

// In a channel the bot answers only when it is mentioned, so the box starts with the mention.
export function composer(label, app, send) {
  const box = h("textarea", { "aria-label": label, placeholder: label, rows: 1, enterkeyhint: "send" });
  const mentions = mentionPicker(box, app.everyone);
  const face = h("span", {}, "📎");
  const showCount = () => (face.textContent = `📎${chooser.files.length || ""}`);
  const chooser = h("input", { type: "file", multiple: true, "aria-label": tr("Attach files"), onchange: showCount });
  let lead = "";
  async function submit(event) {
    event.preventDefault();
    const [typed, chosen] = [box.value, [...chooser.files]];
    const text = typed.replace(/^@askfirst\s+(?=\/|@askfirst)/, "").trim();
    if ((!text || text === lead.trim()) && !chosen.length) return;
    box.value = lead;
    mentions.close();
    chooser.value = "";
    showCount();
    const files = await Promise.all(chosen.map(async (file) => [file.name, await toBase64(file)]));
    if (!(await send(text, Object.fromEntries(files))) && box.value === lead) box.value = typed;
  }
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing && !event.defaultPrevented) submit(event);
  });
  const form = h("form.composer", { onsubmit: submit }, mentions.list, box, mentions.button, h("label.tool", {}, face, chooser), h("button.send", {}, tr("Send")));
  return Object.assign(form, {
    box,
    needsMention(needed) {
      const next = needed ? MENTION : "";
      if (next !== lead && box.value === lead) box.value = next;
      lead = next;
    },
    offer(text) {
      box.value = lead + text;
      box.focus();
    },
  });
}
