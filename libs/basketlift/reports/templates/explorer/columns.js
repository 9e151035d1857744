// The columns: their names in the results tables, their titles, and what they mean.

// In the order of `Verdict` in reports/explorer/rule_sets.py.
const VERDICTS = ["Solid", "Adds nothing", "Unproven"];
const CAVEATS = ["", " A simpler rule says as much.", " The link is unproven."];
const isSolid = (set, rule) => set.measures.verdict[rule] === 0;
const yesOrNo = (value) => (value ? "yes" : "no");

// A column with `show` holds numbers. One with `word` holds codes, which are words in files too.
const COLUMNS = {
  baskets: [
    { name: "segment", title: DATA.baskets?.by, word: (segment) => DATA.baskets.segments.names[segment],
      meaning: "Each is mined apart, and every figure in the row counts its baskets alone." },
    { name: "antecedent", title: "Baskets with", isSide: true },
    { name: "consequent", title: "also hold", isSide: true },
    { name: "confidence", title: "How often", show: percent,
      meaning: "Of the baskets with the first items, the share that also hold the last. It tells what shoppers did unprompted, and not how many would take up an offer." },
    { name: "lift", title: "Times the usual", show: times,
      meaning: "How often, against the share of all baskets that hold the last item. At 2× it is twice as common as usual, and at 1× there is no link. Large baskets hold a bit of everything, which flatters this figure." },
    { name: "adjusted_lift", title: "Like for like", show: times,
      meaning: "How often, against what baskets of the same sizes would hold anyway. Go by this one: near 1×, the items meet only because both turn up in big shops, and below it they tend to be bought apart." },
    { name: "count", title: "Baskets", show: whole,
      meaning: "The baskets that hold all of the rule's items: how much trade it touches." },
    { name: "support", title: "Of all", show: percent,
      meaning: "Those baskets as a share of all." },
    { name: "holds_later", title: "Holds lately", word: yesOrNo, isBestSmallest: false,
      meaning: `Whether the link is still clear in the last quarter of the period, from ${DATA.baskets?.later_from}. A dash means that no basket then held the first items.` },
    { name: "verdict", title: "Verdict", word: (verdict) => VERDICTS[verdict],
      meaning: "Solid: clearly more than luck, large baskets or a simpler rule would give, even among all the rules that were tried (a q_value up to 0.05). Unproven: one of those could explain it. Adds nothing: a simpler rule is right at least as often." },
  ],
  sequences: [
    { name: "antecedent", title: "After", isSide: true },
    { name: "consequent", title: "comes", isSide: true },
    { name: "confidence", title: "How often", show: percent,
      meaning: "Of the customers who had the first items, in that order, the share who went on to the last. It is not how many would take up an offer." },
    { name: "lift", title: "Times the usual", show: times,
      meaning: "How often, against the share of all customers who ever had the last item. At 2× it is twice as common as usual. Frequent shoppers buy a bit of everything, which flatters this figure." },
    { name: "adjusted_lift", title: "Like for like", show: times,
      meaning: "How often the last item came after a customer first had the others, against how often it comes in equally busy spells of shopping. Go by this one: near 1×, the order means nothing." },
    { name: "median_days", title: "Typical wait", show: delay, isBestSmallest: true,
      meaning: "Half of those who went on did so within this time of the step before." },
    { name: "median_delay", title: "Typical gap", show: whole, isBestSmallest: true,
      meaning: "Half of those who went on did so within this distance of the step before, in the units that order the steps." },
    { name: "count", title: "Customers", show: whole,
      meaning: `The customers who did all of it, each counted once. A customer here is one ${DATA.sequences?.entity}.` },
    { name: "support", title: "Of all", show: percent,
      meaning: "Those customers as a share of all." },
    { name: "verdict", title: "Verdict", word: (verdict) => VERDICTS[verdict],
      meaning: "Solid: clearly more than luck or frequent shopping would give, even among all the rules that were tried (a q_value up to 0.05). Unproven: either could explain it. Adds nothing: one of the first items alone says as much." },
  ],
};

const columnsOf = (set) => COLUMNS[set.kind].filter(({ name, isSide }) => isSide || name in set.measures);

function measureText(column, set, rule) {
  const value = set.measures[column.name][rule];
  return Number.isNaN(value) ? "–" : (column.show ?? column.word)(value);
}

/** The rule as a sentence, from which a reader can tell how to read the other rows. */
function ruleInWords(set, rule) {
  const has = (name) => Number.isFinite(set.measures[name]?.[rule]);
  const say = (name) => measureText(columnsOf(set).find((column) => column.name === name), set, rule);
  const [first, last] = [set.antecedent, set.consequent].map((side) => spelled(stepsOf(side, rule), itemLabel));
  const link = set.kind === "baskets"
    ? [`Of the `, set.by && [html("bdi", {}, say("segment")), " "], "baskets with ", first, `, ${say("confidence")} also hold `, last]
    : ["Of the customers who had ", first, `, ${say("confidence")} went on to `, last, set.limits.max_gap && ` within ${set.limits.max_gap}`];
  const alike = set.kind === "baskets" ? "baskets of those sizes" : "equally busy shopping";
  return [
    link,
    has("median_days") && `, typically ${say("median_days")} later`,
    `. That is ${say("lift")} the usual`,
    has("adjusted_lift") && `, and ${say("adjusted_lift")} what ${alike} would give`,
    ".",
    CAVEATS[set.measures.verdict[rule]],
  ];
}

function glossary(set) {
  const entries = columnsOf(set).filter(({ meaning }) => meaning).map(({ name, title, meaning }) =>
    [html("dt", {}, title, " ", html("code", {}, name)), html("dd", {}, meaning)]);
  const heading = set.kind === "baskets" ? "In the same basket" : "Later on";
  return [RULE_SETS.length > 1 && html("h3", {}, heading), html("dl", { class: "story" }, entries)];
}
