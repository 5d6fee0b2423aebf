// The form that a card has opened.

import { drawBlocks } from "./blocks.js";
import { byId, h } from "./dom.js";

let shown = null;

export function drawModal(view, app) {
  const dialog = byId("modal");
  if ((view?.id ?? null) === shown) return;
  shown = view?.id ?? null;
  if (!view) return dialog.close();

  const close = () => app.act({ do: "close" });
  async function submit(event) {
    event.preventDefault();
    const fields = [...form.querySelectorAll("[name]")];
    const reply = await app.act({ do: "submit", values: Object.fromEntries(fields.map((f) => [f.name, f.value])) });
    for (const field of fields) {
      const error = reply?.errors[field.name];
      field.setAttribute("aria-invalid", Boolean(error));
      field.closest(".field").querySelector(".error").textContent = error ?? "";
    }
    form.querySelector("[aria-invalid=true]")?.focus();
  }
  const host = { ...app, click: (label) => app.act({ do: "click", label }) };
  const form = h(
    "form",
    { onsubmit: submit },
    h("h2", { id: "modal-title" }, view.title.text),
    h("div.blocks", {}, drawBlocks(view.blocks, host)),
    h(
      "footer",
      {},
      h("button.action", { type: "button", onclick: close }, view.close?.text ?? "Cancel"),
      view.submit && h("button.action", { "data-style": "primary" }, view.submit.text),
    ),
  );
  dialog.replaceChildren(form);
  dialog.oncancel = close;
  if (!dialog.open) dialog.showModal();
}
