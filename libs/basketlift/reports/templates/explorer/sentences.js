// A rule as a sentence, from which a reader can tell how to read the rows of its table.

const CAVEATS = ["", " A simpler rule says as much.", " The link is unproven."]; // By verdict.

function ruleInWords(set, rule) {
  const figures = Object.fromEntries(
    columnsOf(set)
      .filter(({ name }) => Number.isFinite(set.measures[name]?.[rule]))
      .map((column) => [column.name, measureText(column, set, rule)]),
  );
  const [first, last] = [set.antecedent, set.consequent].map((side) =>
    spelled(stepsOf(side, rule), itemLabel),
  );
  const inWords = set.kind === "baskets" ? basketRuleInWords : sequenceRuleInWords;
  return [inWords(first, last, figures, set), CAVEATS[set.measures.verdict[rule]]];
}

const basketRuleInWords = (first, last, { segment, confidence, lift, adjusted_lift }, { by }) => [
  by ? [`In ${by} `, html("bdi", {}, segment), ", of"] : "Of",
  " the baskets with ",
  first,
  `, ${confidence} also hold `,
  last,
  `. That is ${lift} the usual, and ${adjusted_lift} what baskets of those sizes would give.`,
];

const sequenceRuleInWords = (
  first,
  last,
  { confidence, followed, median_days, adjusted_lift },
  { limits },
) => [
  "Of the customers who had ",
  first,
  `, ${confidence} went on to `,
  last,
  limits.max_gap && ` within ${gapInWords(limits.max_gap)}`,
  median_days && `, typically ${median_days} later`,
  ".",
  followed && ` From the first time, ${followed} did.`,
  adjusted_lift && ` That is ${adjusted_lift} what equally busy shopping would give.`,
];
