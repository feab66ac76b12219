// Builds elements. Text only ever becomes text nodes, and the Content-Security-Policy forbids making
// HTML from strings.

export type Child = Node | string | null | false;
type Attributes = Record<string, string | number | boolean | ((event: Event) => void)>;

function fill<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (value !== false) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  element.append(...present(children));
  return element;
}

function present(children: Child[]): (Node | string)[] {
  return children.filter((child): child is Node | string => child !== null && child !== false);
}

export function html<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes = {}, ...children: Child[]): SVGElement {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function identity(element: Element): string | null {
  return element.getAttribute("aria-label") ?? element.getAttribute("href") ?? element.textContent;
}

/** Replaces the content, unless it is unchanged or the user is selecting it. The focus is kept. */
export function update(container: Element, ...children: Child[]): void {
  const fresh = container.cloneNode() as Element;
  fresh.append(...present(children));
  const selection = getSelection();
  if (fresh.isEqualNode(container) || (selection?.type === "Range" && container.contains(selection.anchorNode))) {
    return;
  }
  const focused = container.contains(document.activeElement) ? document.activeElement : null;
  container.replaceChildren(...fresh.childNodes);
  if (focused) {
    const candidates = [...container.querySelectorAll<HTMLElement>("a, button, input")];
    const href = focused.getAttribute("href");
    const twin = candidates.find((one) => (href ? one.getAttribute("href") === href : identity(one) === identity(focused)));
    twin?.focus({ preventScroll: true });
  }
}

export function card(title: string, ...children: Child[]): HTMLElement {
  return html("section", { class: "card" }, html("h2", {}, title), ...children);
}

/** A heading that ends in "#" marks a column of numbers. */
export function table(headings: Child[], rows: Child[][]): HTMLElement {
  const kinds = headings.map((heading) => ({ class: typeof heading === "string" && heading.endsWith("#") && "number" }));
  const titles = headings.map((heading) => (typeof heading === "string" ? heading.replace(/#$/, "") : heading));
  return html(
    "div",
    { class: "scrolls" },
    html(
      "table",
      {},
      html("thead", {}, html("tr", {}, ...titles.map((title, i) => html("th", kinds[i], title)))),
      html("tbody", {}, ...rows.map((row) => html("tr", {}, ...row.map((cell, i) => html("td", kinds[i], cell))))),
    ),
  );
}

export function facts(pairs: [string, Child][]): HTMLElement {
  const known = pairs.filter(([, value]) => value !== null && value !== false && value !== "");
  return html("dl", {}, ...known.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

export function meter(used: number, all: number): Element {
  const percent = all > 0 ? Math.min(100, (100 * used) / all) : 0;
  return svg("svg", { class: "meter", "aria-hidden": "true" }, svg("rect", { width: `${percent.toFixed(1)}%`, height: "100%" }));
}

export function badge(state: string): HTMLElement {
  return html("span", { class: `badge ${state}` }, state);
}

export function field(label: string, control: HTMLElement): HTMLElement {
  return html("label", {}, html("span", {}, label), control);
}

export function choice(name: string, options: [string, string][], chosen: string): HTMLSelectElement {
  return html("select", { name }, ...options.map(([value, text]) => html("option", { value, selected: value === chosen }, text)));
}

export function hint(...children: Child[]): HTMLElement {
  return html("p", { class: "hint" }, ...children);
}
