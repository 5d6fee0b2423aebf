// A form's fields. Each kind gives what to draw, and how to read it as Slack's `view.state` has it.

import { h } from "./dom.js";
import { tr } from "./language.js";
import { text } from "./text.js";

const MAX_CHARS = 3000;
let fields = 0;

const labelled = (title, box) => h("label", {}, h("span", {}, title), box);

const KINDS = {
  plain_text_input(element, title) {
    const common = { placeholder: element.placeholder?.text, autocomplete: "off" };
    const box = element.multiline ? h("textarea", { ...common, rows: 6 }) : h("input", common);
    box.value = element.initial_value ?? "";
    return [labelled(title, box), () => ({ value: box.value || null })];
  },
  datepicker(element, title) {
    const box = h("input", { type: "date", value: element.initial_date });
    return [labelled(title, box), () => ({ selected_date: box.value || null })];
  },
  static_select(element, title, block) {
    const chosen = element.initial_option?.value;
    const options = element.options.map((o, index) => h("option", { value: index, selected: o.value === chosen }, o.text.text));
    const box = h("select", {}, (block.optional || !chosen) && h("option", { value: "" }), options);
    return [labelled(title, box), () => ({ selected_option: element.options[box.value] ?? null })];
  },
  checkboxes(element, title, block, host) {
    const ticked = (element.initial_options ?? []).map((option) => option.value);
    const boxes = element.options.map((option) => h("input", { type: "checkbox", checked: ticked.includes(option.value) }));
    const row = (option, index) =>
      h("label.checkbox", {}, boxes[index], h("span", {}, text(option.text, host), option.description && h("small", {}, text(option.description, host))));
    const group = h("fieldset", {}, h("legend", {}, title), element.options.map(row));
    return [group, () => ({ selected_options: element.options.filter((_, index) => boxes[index].checked) })];
  },
};

export function input(block, host) {
  const { element } = block;
  const title = [block.label.text, block.optional && h("small", {}, " ", tr("(optional)"))];
  const [drawn, read] = KINDS[element.type](element, title, block, host);
  const error = h("p.error", { id: `error${++fields}`, role: "alert" });
  const boxes = drawn.querySelectorAll("input, select, textarea");
  for (const box of boxes) box.setAttribute("aria-describedby", error.id);
  const field = h("div.field", { oninput: () => field.showError("") }, drawn, error, block.hint && h("p.hint", {}, block.hint.text));
  return Object.assign(field, {
    block,
    state: () => ({ [element.action_id]: { type: element.type, ...read() } }),
    // Text that is too long is refused, and never cut.
    lengthError() {
      const [length, limit] = [[...(read().value ?? "")].length, element.max_length ?? MAX_CHARS];
      return length > limit ? tr("Enter at most {limit} characters. This has {length}.", { limit, length }) : "";
    },
    showError(words) {
      error.textContent = words;
      for (const box of boxes) box.setAttribute("aria-invalid", Boolean(words));
    },
    reveal() {
      boxes[0].focus({ preventScroll: true });
      field.scrollIntoView({ block: "nearest" });
      error.scrollIntoView({ block: "nearest" }); // the field may be taller than the form
    },
  });
}
