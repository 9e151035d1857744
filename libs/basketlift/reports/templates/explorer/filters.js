// Which rules a view lets through, and how to say so.

// Each measure that can have a least value, and what is typed for 1.
const LEAST = { confidence: 100, lift: 1, adjusted_lift: 1, count: 1 };

/** Only baskets are mined in segments, and not always. */
const applies = (filter, set) => filter !== "segment" || Boolean(set.by);

const activeFilters = (view) =>
  FILTERS.filter(
    (filter) =>
      (filter in LEAST ? Number(view[filter]) > 0 : view[filter]) &&
      RULE_SETS.some((set) => applies(filter, set)),
  );

/** A test of a rule for each filter. The segment is no test, since it also changes the totals. */
function testsOf(view, set, subject) {
  const isPartner = (item) => subject.item !== item;
  const makers = {
    solid: () => (rule) => isSolid(set, rule),
    simple: () => (rule) => lengthOf(set.antecedent, rule) + lengthOf(set.consequent, rule) === 2,
    level: () => (rule) =>
      !ruleHas(set, rule, (item) => isPartner(item) && levelOf(item) !== view.level),
    other: () => {
      const matches = matching(view.other);
      return (rule) => ruleHas(set, rule, (item) => isPartner(item) && matches(item));
    },
  };
  const atLeast = (name) => {
    const values = set.measures[name];
    const least = view[name] / LEAST[name];
    const stored = values instanceof Float32Array ? Math.fround(least) : least; // So that 70% is at least 70%.
    return (rule) => values[rule] >= stored;
  };
  return activeFilters(view)
    .filter((filter) => filter !== "segment")
    .map((filter) => (filter in LEAST ? atLeast(filter) : makers[filter]()));
}

function filterInWords(filter, view) {
  const value = view[filter];
  return {
    segment: `${DATA.baskets?.by} ${value}`,
    level: `items at the level of ${value}`,
    other: `another item with “${value}” in its name`,
    confidence: `at least ${value}% of the time`,
    lift: `at least ${value} times the usual`,
    adjusted_lift: `at least ${value} times the usual, like for like`,
    count: `seen at least ${value} times`,
    solid: "solid rules",
    simple: "one item on each side",
  }[filter];
}

function filtersInWords(view) {
  const words = activeFilters(view).map((filter) => filterInWords(filter, view));
  return words.length ? `Only: ${words.join("; ")}.` : "";
}
