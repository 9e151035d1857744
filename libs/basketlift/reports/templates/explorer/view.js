// What is asked for. It is kept in the address alone, so links, Back and Forward all work alike.

const FILTERS = [
  "segment",
  "level",
  "other",
  "confidence",
  "lift",
  "adjusted_lift",
  "count",
  "solid",
  "simple",
];
const VIEW_KEYS = ["item", "ask", ...FILTERS, "sort", "rows", "items"];

function currentView() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(VIEW_KEYS.map((key) => [key, given.get(key) ?? ""]));
}

const addressOf = (view) =>
  `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;

/** The filters stay from one item to the next, but for the one that names its partner. */
const addressOfItem = (item, view) =>
  addressOf({ ...view, item: NAMES[item], ask: "", other: "", rows: "", items: "" });

/** All that is typed into one field, letter after letter, is one step of the history. */
function visit(address, field = null) {
  const isSameStep =
    address === (location.hash || "#") || (field && history.state?.field === field);
  history[isSameStep ? "replaceState" : "pushState"]({ field }, "", address);
  draw();
}

const change = (changes, field) => visit(addressOf({ ...currentView(), ...changes }), field);
