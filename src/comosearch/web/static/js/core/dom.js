// Views describe their elements, and `patch` makes the page match. Strings only ever become text,
// so a file name cannot become markup.

const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Element, Map<string, {node: Node, made: VirtualNode | string}>>} */
const patched = new WeakMap();

/**
 * A `key` ties an element to its item. `on…` and `.name` set properties, `--name` sets a style
 * variable, and all else is an attribute.
 * @type {(tag: string, props?: Record<string, any>, ...children: Child[]) => VirtualNode}
 */
export const h = (tag, props = {}, ...children) => ({ tag, props, children });

/** @type {(text: Child, onclick: (event: MouseEvent) => void, props?: object) => VirtualNode} */
export const button = (text, onclick, props = {}) =>
  h("button", { type: "button", onclick, ...props }, text);

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/**
 * Give `parent` these children. Elements that stay are not moved, so they keep the focus.
 * @param {Element} parent
 * @param {Child} children
 */
export function patch(parent, children) {
  const before = patched.get(parent) ?? new Map();
  const wanted = new Map(keyed(children));
  for (const [key, { node }] of before) if (!wanted.has(key)) parent.removeChild(node);
  const after = new Map();
  let next = parent.firstChild;
  for (const [key, made] of wanted) {
    const old = before.get(key);
    const node = old?.node ?? create(parent, made);
    if (typeof made === "string") {
      if (made !== old?.made) node.nodeValue = made;
    } else {
      setProps(node, made.props, old?.made.props ?? {});
      if (made.children.length || old?.made.children.length) patch(node, made.children);
    }
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    after.set(key, { node, made });
  }
  patched.set(parent, after);
}

/**
 * A child with no key is known by its position, in which whatever is falsy still counts.
 * @param {Child} child
 * @returns {[string, VirtualNode | string][]}
 */
function keyed(child, position = "") {
  if (Array.isArray(child)) return child.flatMap((each, at) => keyed(each, `${position}.${at}`));
  if (!child) return [];
  if (typeof child !== "object") return [[position, String(child)]];
  return [[`${child.tag} ${child.props.key ?? position}`, child]];
}

/** @type {(parent: Element, made: VirtualNode | string) => Node} */
function create(parent, made) {
  if (typeof made === "string") return document.createTextNode("");
  const isSvg = made.tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, made.tag) : document.createElement(made.tag);
}

/** @type {(node: any, props: Record<string, any>, old: Record<string, any>) => void} */
function setProps(node, props, old) {
  for (const name of Object.keys({ ...old, ...props })) {
    const value = props[name];
    if (value === old[name] || name === "key") continue;
    if (name.startsWith("on")) node[name] = value || null;
    else if (name.startsWith(".")) node[name.slice(1)] = value;
    else if (name.startsWith("--")) node.style.setProperty(name, value ?? null);
    else if (value === false || value == null) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : value);
  }
}

/** @type {(event: Event) => HTMLElement} */
export const targetOf = (event) => /** @type {HTMLElement} */ (event.target);

/** Whether a key is ours to act on, rather than a text field's or the browser's. */
export const isPlainKey = (/** @type {KeyboardEvent} */ event) =>
  !(event.altKey || event.metaKey || event.ctrlKey || event.defaultPrevented) &&
  !targetOf(event).matches("input");

/** @type {(use: (fields: Record<string, string>) => void) => (event: SubmitEvent) => void} */
export const submitting = (use) => (event) => {
  event.preventDefault();
  const fields = new FormData(/** @type {HTMLFormElement} */ (event.target));
  use(Object.fromEntries([...fields].map(([name, value]) => [name, String(value).trim()])));
};
