// Finding items by name, and what is known of each.

const { names: NAMES, levels: LEVELS } = DATA.items;
const SEARCHED_NAMES = NAMES.map((name) => name.toLowerCase());

/** With several levels, a name starts with its own, as in `category=DAIRY`. */
const levelOf = (item) => (LEVELS.length > 1 ? LEVELS[DATA.items.level[item]] : "");
const bareName = (item) => NAMES[item].slice(levelOf(item) ? levelOf(item).length + 1 : 0);

/** A test for the items whose names hold every word of the text. */
function matching(text) {
  const words = text.toLowerCase().split(/\s+/);
  const matches = SEARCHED_NAMES.map((name) => words.every((word) => name.includes(word)));
  return (item) => matches[item];
}

/** The one item that the text names in full, if there is one. */
function itemNamed(text) {
  if (NAMES.includes(text)) return NAMES.indexOf(text);
  const name = text.trim().toLowerCase();
  const alike = numbersWhere(
    NAMES.length,
    (item) =>
      SEARCHED_NAMES[item] === name ||
      (SEARCHED_NAMES[item].endsWith(name) && bareName(item).toLowerCase() === name),
  );
  return name && alike.length === 1 ? alike[0] : undefined;
}

/** The number of the segment that the view keeps to in this set, if it does. */
const segmentIn = (set, view) =>
  set.by && view.segment ? set.segments.names.indexOf(view.segment) : undefined;

/** Counts for each item, over the segments in view. They include rules that the page does not hold. */
function talliesOf(set, view) {
  const segment = segmentIn(set, view);
  const { item, segment: segments, ...counts } = set.tallies;
  const summed = (valueAt) => {
    const sums = new Float64Array(NAMES.length);
    for (let at = 0; at < item.length; at++) {
      if (segment === undefined || segments[at] === segment) sums[item[at]] += valueAt(at);
    }
    return sums;
  };
  const sums = Object.entries(counts).map(([name, values]) => [name, summed((at) => values[at])]);
  return { ...Object.fromEntries(sums), segments: summed(() => 1) };
}

/** `sizes` gives the baskets or customers in view, and `rules` the rules. */
function totalOf(set, view, name) {
  const segment = segmentIn(set, view);
  const counts = set.segments[name];
  return segment === undefined
    ? counts.reduce((sum, count) => sum + count, 0)
    : (counts[segment] ?? 0);
}

const relatives = (item, from, to) =>
  numbersWhere(from.length, (at) => from[at] === item).map((at) => to[at]);
const parentsOf = (item) => relatives(item, DATA.items.child, DATA.items.parent);
const childrenOf = (item) => relatives(item, DATA.items.parent, DATA.items.child);

// <bdi> keeps a name that reads from the right from turning the rule around.
const itemLabel = (item) => [
  levelOf(item) && [html("small", { class: "level" }, levelOf(item)), " "],
  html("bdi", {}, bareName(item)),
];

const itemLink = (item, view) => html("a", { href: addressOfItem(item, view) }, itemLabel(item));

/** `show` turns an item into text or elements. */
const spelled = (steps, show) =>
  separated(
    steps.map((items) => separated(items.map(show), " + ")),
    ", then ",
  );

const sideText = (side, rule) =>
  spelled(stepsOf(side, rule), (item) => NAMES[item])
    .flat()
    .join("");
