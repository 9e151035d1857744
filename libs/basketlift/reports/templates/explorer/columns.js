// The columns: their names in the results tables, their titles, and what they mean.

// In the order of `Verdict` in reports/explorer/rule_sets.py.
const VERDICTS = ["Solid", "Adds nothing", "Unproven"];
const isSolid = (set, rule) => set.measures.verdict[rule] === 0;
const yesOrNo = (value) => (value ? "yes" : "no");

// A column with `show` holds numbers. One with `word` holds codes, which are words in files too.
const COLUMNS = {
  baskets: [
    {
      name: "segment",
      title: DATA.baskets?.by,
      word: (segment) => DATA.baskets.segments.names[segment],
      meaning: "Each is mined apart, and every figure in the row counts its baskets alone.",
    },
    { name: "antecedent", title: "Baskets with", isSide: true },
    { name: "consequent", title: "also hold", isSide: true },
    {
      name: "confidence",
      title: "How often",
      show: percent,
      meaning:
        "Of the baskets with the first items, the share that also hold the last. It tells what shoppers did unprompted, and not how many would take up an offer.",
    },
    {
      name: "lift",
      title: "Times the usual",
      show: times,
      meaning:
        "How often, against the share of all baskets that hold the last item. At 2× it is twice as common as usual, and at 1× there is no link. Large baskets hold a bit of everything, which flatters this figure.",
    },
    {
      name: "adjusted_lift",
      title: "Like for like",
      show: times,
      meaning:
        "How often, against what baskets of the same sizes would hold anyway. Go by this one: near 1×, the items meet only because both turn up in big shops, and below it they tend to be bought apart.",
    },
    {
      name: "count",
      title: "Baskets",
      show: whole,
      meaning: "The baskets that hold all of the rule's items: how much trade it touches.",
    },
    {
      name: "support",
      title: "Of all",
      show: percent,
      meaning: "Those baskets as a share of all.",
    },
    {
      name: "holds_later",
      title: "Holds lately",
      word: yesOrNo,
      isBestSmallest: false,
      meaning: `Whether the link is still clear in the last quarter of the period, from ${DATA.baskets?.later_from}. A dash means that no basket then held the first items.`,
    },
    {
      name: "verdict",
      title: "Verdict",
      word: (verdict) => VERDICTS[verdict],
      meaning:
        "Solid: clearly more than luck, large baskets or a simpler rule would give, even among all the rules that were tried (a q_value up to 0.05). Unproven: one of those could explain it. Adds nothing: a simpler rule is right at least as often.",
    },
  ],
  sequences: [
    { name: "antecedent", title: "After", isSide: true },
    { name: "consequent", title: "comes", isSide: true },
    {
      name: "confidence",
      title: "How often, ever",
      show: percent,
      meaning:
        "Of the customers who had the first items, in that order, the share who at some time went on to the last. It is not how many would take up an offer.",
    },
    {
      name: "followed",
      title: "From the first time",
      show: percent,
      meaning:
        "The share who went on from the very first time that they had those items. Frequent shoppers get no second try here, so the report quotes this figure.",
    },
    {
      name: "lift",
      title: "Times the usual",
      show: times,
      meaning:
        "How often, against the share of all customers who ever had the last item. At 2× it is twice as common as usual. Frequent shoppers raise this figure, and a short limit on the wait lowers it.",
    },
    {
      name: "adjusted_lift",
      title: "Like for like",
      show: times,
      meaning:
        "How often the last item came after a customer first had the others, against how often it comes in equally busy spells of shopping at about the same date. Go by this one: near 1×, the order means nothing.",
    },
    {
      name: "median_days",
      title: "Typical wait",
      show: delay,
      isBestSmallest: true,
      meaning: "Half of those who went on did so within this time of the step before.",
    },
    {
      name: "median_delay",
      title: "Typical gap",
      show: whole,
      isBestSmallest: true,
      meaning:
        "Half of those who went on did so within this distance of the step before, in the units that order the steps.",
    },
    {
      name: "count",
      title: "Customers",
      show: whole,
      meaning: `The customers who did all of it, each counted once. A customer here is one ${DATA.sequences?.entity}.`,
    },
    {
      name: "verdict",
      title: "Verdict",
      word: (verdict) => VERDICTS[verdict],
      meaning:
        "Solid: clearly more than luck, frequent shopping or the season would give, even among all the rules that were tried (a q_value up to 0.05). Unproven: one of those could explain it. Adds nothing: one of the first items alone says as much.",
    },
  ],
};

const columnsOf = (set) =>
  COLUMNS[set.kind].filter(({ name, isSide }) => isSide || name in set.measures);

function measureText(column, set, rule) {
  const value = set.measures[column.name][rule];
  return Number.isNaN(value) ? "–" : (column.show ?? column.word)(value);
}

function glossary(set) {
  const entries = columnsOf(set)
    .filter(({ meaning }) => meaning)
    .map(({ name, title, meaning }) => [
      html("dt", {}, title, " ", html("code", {}, name)),
      html("dd", {}, meaning),
    ]);
  const heading = set.kind === "baskets" ? "In the same basket" : "Later on";
  return [RULE_SETS.length > 1 && html("h3", {}, heading), html("dl", { class: "story" }, entries)];
}
