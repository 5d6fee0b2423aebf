// App Home. It scrolls apart from the chat, and only when the reader scrolls it.

import { drawBlocks } from "./blocks.js";
import { byId, h, sync } from "./dom.js";

let openFor = null;

// `viewer` is the persona who has the tab open, or null.
export function drawHome(viewer, view, app) {
  const home = byId("home");
  home.hidden = !viewer;
  if (viewer !== openFor) {
    openFor = viewer;
    home.scrollTop = 0;
    if (viewer) app.act({ do: "home" });
  }
  const draw = (drawn) => {
    const host = { ...app, click: (action) => app.act({ do: "click", view: drawn, action }) };
    return h("div.blocks", { tabindex: -1 }, drawBlocks(drawn.blocks, host));
  };
  sync(home, view ? [view] : [], () => "home", draw, ({ blocks }) => app.versionOf(blocks));
}
