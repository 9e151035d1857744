// The items of the first rules on a ring, with a line for each link.

const NETWORK = { height: 320, items: 16, rules: 100, letterWidth: 7.5 };

const itemsOf = (side, rule) => stepsOf(side, rule).flat();

/** The first rules, as far as their items fit on the ring. */
function rulesThatFit(set, rules) {
  const drawn = [];
  let items = new Set();
  for (const rule of rules.slice(0, NETWORK.rules)) {
    const more = new Set([
      ...items,
      ...itemsOf(set.antecedent, rule),
      ...itemsOf(set.consequent, rule),
    ]);
    if (more.size > NETWORK.items && drawn.length) break;
    items = more;
    drawn.push(rule);
  }
  return { drawn, items: [...items] };
}

function shortened(name, letters) {
  const all = [...name];
  return all.length > letters ? `${all.slice(0, letters - 1).join("")}…` : name;
}

function networkOf(set, rules, width, view) {
  const { drawn, items } = rulesThatFit(set, rules);
  const centre = [width / 2, NETWORK.height / 2];
  const reach = width / 7;
  const letters = Math.floor((width / 2 - reach - 10) / NETWORK.letterWidth);
  // Evenly spaced down one side and up the other, so that no two names overlap.
  const perSide = Math.ceil(items.length / 2);
  const places = new Map(
    items.map((item, at) => {
      const side = at < perSide ? 1 : -1;
      const height = side * ((2 * (at % perSide) + 1) / perSide - 1);
      return [
        item,
        [centre[0] + side * reach * Math.sqrt(1 - height ** 2), centre[1] * (1 + height)],
      ];
    }),
  );
  const links = drawn.map((rule) =>
    itemsOf(set.antecedent, rule).map((from) =>
      itemsOf(set.consequent, rule).map((to) =>
        svg("path", {
          d: `M${places.get(from)} Q${centre} ${places.get(to)}`,
          "stroke-width": 1 + 4 * set.measures.confidence[rule],
        }),
      ),
    ),
  );
  const nodes = [...places].map(([item, [x, y]]) => {
    const isRight = x > centre[0];
    return svg(
      "a",
      { href: addressOfItem(item, view), "aria-label": NAMES[item] },
      svg("title", {}, NAMES[item]),
      svg("circle", { cx: x, cy: y, r: 5 }),
      svg(
        "text",
        { x: x + (isRight ? 9 : -9), y: y + 4, "text-anchor": isRight ? "start" : "end" },
        shortened(bareName(item), letters),
      ),
    );
  });
  return html(
    "figure",
    { id: "network" },
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${NETWORK.height}`, role: "group", "aria-label": "Linked items" },
      links,
      nodes,
    ),
    html(
      "figcaption",
      {},
      `The items of the first ${whole(drawn.length)} of ${counted(rules.length, "rule")}. A thicker line is a rule that is right more often.`,
    ),
  );
}
