/** Gives a widget its controls. They are the browser's own, so the keyboard works. */
import { valueLabel } from "../../tables/format";
import { WIDGETS } from "./catalog";
import { stateAt, type Control, type WidgetPayload } from "./widget";

type Move = (position: number) => void;

function create<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function slider({ label, values }: Control, position: number, move: Move): HTMLElement {
  const input = create("input", {
    type: "range",
    max: String(values.length - 1),
    ariaLabel: label,
  });
  const readout = create("b", {});
  const showValue = (): void => {
    readout.textContent = input.ariaValueText = valueLabel(values[input.valueAsNumber]);
  };
  input.valueAsNumber = position;
  input.oninput = () => {
    showValue();
    move(input.valueAsNumber);
  };
  showValue();
  return create("label", {}, label, input, readout);
}

function radios({ label, values }: Control, position: number, move: Move): HTMLElement {
  const choices = values.map((value, i) => {
    const properties = { type: "radio", name: label, checked: i === position };
    const input = create("input", { ...properties, onchange: () => move(i) });
    return create("label", {}, input, valueLabel(value));
  });
  return create("div", { role: "radiogroup", ariaLabel: label }, `${label}:`, ...choices);
}

export class WidgetElement extends HTMLElement {
  private isBuilt = false;

  /** JupyterLab detaches and attaches outputs as they scroll; the settings have to outlive that. */
  connectedCallback(): void {
    if (!this.isBuilt) this.build();
  }

  private build(): void {
    const { name, positions } = JSON.parse(
      this.querySelector<HTMLElement>("[data-payload]")!.dataset.payload!,
    ) as WidgetPayload;
    const widget = WIDGETS[name];
    const view = create("div", { className: "view" });
    const render = (): void => {
      view.innerHTML = widget.render(stateAt(widget, positions));
    };
    const controls = Object.entries(widget.controls).map(([setting, control]) => {
      const draw = typeof control.initial === "number" ? slider : radios;
      return draw(control, positions[setting], (position) => {
        positions[setting] = position;
        render();
      });
    });
    const form = create("form", { onsubmit: (event) => event.preventDefault() }, ...controls);
    // Otherwise JupyterLab takes the arrow keys, to move between cells.
    for (const input of form.querySelectorAll("input")) input.dataset.lmSuppressShortcuts = "true";
    render();
    this.replaceChildren(form, view);
    this.isBuilt = true;
  }
}
