// Building elements. Users' text reaches the page as text nodes and attribute values alone.

const byId = (id) => document.getElementById(id);

/** Children may be nested in arrays, and those that are false or missing are left out. */
function filled(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function described(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value !== undefined) element.setAttribute(name, value);
  }
  return element;
}

const html = (tag, attributes, ...children) =>
  filled(described(document.createElement(tag), attributes), children);

const svg = (tag, attributes, ...children) =>
  filled(
    described(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes),
    children,
  );

const separated = (parts, separator) =>
  parts.flatMap((part, at) => (at ? [separator, part] : [part]));
