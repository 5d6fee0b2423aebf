// App Home. It scrolls apart from the chat, and only when the reader scrolls it.

import { drawBlocks } from "./blocks.js";
import { byId, sync } from "./dom.js";

let openFor = null;
let shown = null;

// `viewer` is the persona who has the tab open, or null.
export function drawHome(viewer, view, app) {
  const home = byId("home");
  home.hidden = !viewer;
  if (viewer !== openFor) {
    openFor = viewer;
    home.scrollTop = 0;
    if (viewer) app.act({ do: "home" });
  }
  shown = view;
  const host = { ...app, click: (action) => app.act({ do: "click", view: shown, action }) };
  const draw = (block) => Object.assign(drawBlocks([block], host)[0], { tabIndex: block.type === "table" ? 0 : -1 });
  // Block by block, so that a change to one card leaves the focus or an open menu on another.
  sync(home.firstElementChild, view?.blocks ?? [], (block) => block.block_id, draw, app.versionOf);
}
