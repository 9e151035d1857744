// The top of the page: the item in view, and the other items that can be reached from it.

const ITEMS_AT_FIRST = 12;
const MORE_ITEMS = 500;
const MOST_ITEMS = 5000;

function headline({ item, isAll }, view) {
  if (isAll) return "All items";
  return item === undefined
    ? ["Items with “", html("bdi", {}, view.item.trim()), "”"]
    : itemLabel(item);
}

function factsOf(set, { item, isAll, tallies }, view) {
  const size = totalOf(set, view, "sizes");
  const isBaskets = set.kind === "baskets";
  const cases = counted(size, isBaskets ? "basket" : "customer");
  const rules = (count) =>
    `${counted(count, "rule")} ${isBaskets ? "within a basket" : "over time"}`;
  if (isAll) return `${cases}: ${rules(totalOf(set, view, "rules"))}. `;
  const { count, rules: named, segments } = tallies[set.kind];
  if (!count[item]) return "";
  // An item is counted only in the segments where it is common enough to mine.
  const isPartial = !view.segment && segments[item] < set.segments.names.length;
  const share = `${isPartial ? "at least " : ""}${whole(count[item])} of ${cases} (${percent(count[item] / size)})`;
  return `${isBaskets ? "In" : "Bought by"} ${share}, with ${rules(named[item])}. `;
}

/** Links to items, those with the most rules first. */
function directory(title, items, { tallies }, view) {
  if (!items.length) return null;
  const sumOf = (name) => (item) =>
    Object.values(tallies).reduce((sum, tally) => sum + tally[name][item], 0);
  const [rules, count] = ["rules", "count"].map((name) =>
    NAMES.map((_, item) => sumOf(name)(item)),
  );
  const wanted = Number(view.items) > 0 ? Math.min(Number(view.items), MOST_ITEMS) : ITEMS_AT_FIRST;
  const shown = items.sort((a, b) => rules[b] - rules[a] || count[b] - count[a]).slice(0, wanted);
  const entry = (item) =>
    html("li", {}, itemLink(item, view), " ", html("small", {}, counted(rules[item], "rule")));
  const onclick = () => change({ items: String(shown.length + MORE_ITEMS) }, "items");
  const more =
    shown.length < MOST_ITEMS
      ? html("button", { type: "button", id: `more-${title}`, onclick }, "More items")
      : "Search for the others by name.";
  const isCut = shown.length < items.length;
  return html(
    "div",
    { class: "directory" },
    html(
      "span",
      { class: "note" },
      title,
      isCut && ` (${whole(shown.length)} of ${whole(items.length)})`,
    ),
    html("ul", {}, shown.map(entry), isCut && html("li", { class: "more" }, more)),
  );
}

function unlistedOf({ unlisted, by, kind }) {
  const items = `${counted(unlisted, "item")} of the ${kind}${by ? `, counted in each ${by}` : ""}`;
  return unlisted ? `Not listed, as too rare for a rule or barred: ${items}. ` : "";
}

function aboutSubject(subject, view) {
  const { item, isAll } = subject;
  const matches = matching(view.item);
  const found = numbersWhere(NAMES.length, (other) => other !== item && matches(other));
  if (item === undefined && !isAll) {
    const none = html("p", {}, "No item has such a name. ", RULE_SETS.map(unlistedOf));
    return directory("Choose an item", found, subject, view) ?? none;
  }
  const facts = RULE_SETS.map((set) => factsOf(set, subject, view));
  return [
    html("p", {}, facts),
    directory("Part of", parentsOf(item), subject, view),
    directory("Holds", childrenOf(item), subject, view),
    directory(isAll ? "Choose an item" : "Similar names", found, subject, view),
  ];
}
