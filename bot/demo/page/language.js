// The page's own words, in the demo's language. The server makes catalog.js.

import { language, words } from "./catalog.js";

// For dates. In English they are as the browser has them.
export const locale = language === "en" ? [] : language;

export const tr = (message, values = {}) => (words[message] ?? message).replace(/\{(\w+)\}/g, (_, name) => values[name]);

// What index.html says.
export function translatePage() {
  document.documentElement.lang = language;
  for (const element of document.querySelectorAll("*")) {
    for (const node of element.childNodes) {
      const message = node.nodeType === Node.TEXT_NODE && node.data.trim();
      if (message) node.data = node.data.replace(message, tr(message));
    }
    for (const name of ["aria-label", "title", "data-empty"]) {
      if (element.hasAttribute(name)) element.setAttribute(name, tr(element.getAttribute(name)));
    }
  }
}
