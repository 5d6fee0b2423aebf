// The form that a card or a command has opened. It submits the view that it was drawn from.

import { drawBlocks } from "./blocks.js";
import { byId, h } from "./dom.js";
import { tr } from "./language.js";

const dialog = byId("modal");
const closed = new Set(); // ids of views closed here, which a late state may still hold
let shown = null;

const fields = () => [...dialog.querySelectorAll(".field")];

function showErrors(errors) {
  for (const field of fields()) field.showError(errors.get(field.block.block_id) ?? "");
  fields().find((field) => errors.get(field.block.block_id))?.reveal();
}

function drawForm(view, app) {
  const problem = h("p.problem", { role: "alert", hidden: true });
  const act = (action) => app.act(action, (words) => Object.assign(problem, { hidden: !words, textContent: words ?? "" }));
  let isSending = false;
  function dismiss() {
    closed.add(view.id);
    if (shown?.id === view.id) drawModal(null);
  }
  function close() {
    dismiss();
    app.act({ do: "close", view_id: view.id });
  }
  async function submit(event) {
    event.preventDefault();
    if (isSending) return;
    const tooLong = new Map(fields().map((field) => [field.block.block_id, field.lengthError()]));
    if ([...tooLong.values()].some(Boolean)) return showErrors(tooLong);
    const values = Object.fromEntries(fields().map((field) => [field.block.block_id, field.state()]));
    isSending = true;
    const reply = await act({ do: "submit", view, values });
    isSending = false;
    if (!reply || shown?.id !== view.id) return;
    const errors = new Map(Object.entries(reply.errors));
    if (errors.size) showErrors(errors);
    else dismiss();
  }
  const blocks = drawBlocks(view.blocks, { ...app, click: (action) => act({ do: "click", view, action }) });
  // As in Slack, an update of the view keeps what was typed.
  const kept = new Map(shown?.id === view.id ? fields().map((field) => [JSON.stringify(field.block), field]) : []);
  dialog.oncancel = close;
  return h(
    "form",
    { onsubmit: submit },
    h("h2", { id: "modal-title" }, view.title.text),
    h("div.blocks", {}, blocks.map((node) => kept.get(JSON.stringify(node.block)) ?? node)),
    problem,
    h(
      "footer",
      {},
      h("button.action", { type: "button", onclick: close }, view.close?.text ?? tr("Cancel")),
      view.submit && h("button.action", { "data-style": "primary" }, view.submit.text),
    ),
  );
}

export function drawModal(latest, app) {
  const view = latest && !closed.has(latest.id) ? latest : null;
  if (JSON.stringify(view) === JSON.stringify(shown)) return;
  if (view) dialog.replaceChildren(drawForm(view, app));
  shown = view;
  if (!view) dialog.close();
  else if (!dialog.open) dialog.showModal();
  else dialog.focus();
}
