// The lists that the page can show, and the rules that answer each.

// `side` is where the item stands in the rule.
const OF_AN_ITEM = [
  {
    ask: "with",
    kind: "baskets",
    side: "antecedent",
    tab: "Goes with it",
    title: "What goes with it",
  },
  {
    ask: "to",
    kind: "baskets",
    side: "consequent",
    tab: "Leads to it",
    title: "What leads to it, in the same basket",
  },
  {
    ask: "after",
    kind: "sequences",
    side: "antecedent",
    tab: "Follows it",
    title: "What follows it, later on",
  },
  {
    ask: "before",
    kind: "sequences",
    side: "consequent",
    tab: "Comes before it",
    title: "What comes before it",
  },
];
const OF_ALL_ITEMS = [
  { ask: "with", kind: "baskets", tab: "Sells together", title: "What sells together" },
  { ask: "after", kind: "sequences", tab: "Follows", title: "What follows what" },
];

/** The view's item, or else all items with its text in their names. */
function subjectOf(view) {
  const item = itemNamed(view.item);
  const isAll = item === undefined && !view.item.trim();
  const tallies = Object.fromEntries(RULE_SETS.map((set) => [set.kind, talliesOf(set, view)]));
  return {
    item,
    isAll,
    tallies,
    includes: item === undefined ? matching(view.item) : (other) => other === item,
  };
}

/** An answer has its question, and counts that account for every rule that it does not list. */
function answersTo(view, subject) {
  return (subject.isAll ? OF_ALL_ITEMS : OF_AN_ITEM).map((question) => {
    const set = DATA[question.kind];
    if (!set) return { ...question, set, rules: [] };
    const segment = segmentIn(set, view);
    const held = numbersWhere(
      sizeOf(set),
      (rule) =>
        (segment === undefined || set.measures.segment[rule] === segment) &&
        (subject.isAll || sideHas(set[question.side], rule, subject.includes)),
    );
    const tests = testsOf(view, set, subject);
    const rules = sorted(
      held.filter((rule) => tests.every((passes) => passes(rule))),
      set,
      view.sort,
    );
    // Of several items the total is unknown, since they may share rules.
    const total = subject.isAll
      ? totalOf(set, view, "rules")
      : subject.tallies[set.kind][question.side][subject.item];
    return { ...question, set, rules, held: held.length, total };
  });
}

/** The sort is the name of a column, after a minus if the largest come first. */
function sorted(rules, set, sort) {
  const column = columnsOf(set).find(({ name }) => name === sort.replace(/^-/, ""));
  if (!column) return rules;
  const direction = sort.startsWith("-") ? -1 : 1;
  const keys = set.measures[column.name] ?? new Uint32Array(sizeOf(set));
  // Items are numbered in the order of their names.
  if (column.isSide) for (const rule of rules) keys[rule] = stepsOf(set[column.name], rule)[0][0];
  const unknown = rules.filter((rule) => Number.isNaN(keys[rule]));
  const known = rules.filter((rule) => !Number.isNaN(keys[rule]));
  return known.sort((a, b) => direction * (keys[a] - keys[b])).concat(unknown);
}
