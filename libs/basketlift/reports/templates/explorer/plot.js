// Every rule of the lists in view as a dot: how common it is, against how strong.

const PLOT = { height: 320, left: 48, right: 28, top: 10, floor: 276 };

/** `place` takes a value to a position. The ticks are round values. */
function logScale(values, from, to) {
  const low = values.reduce((a, b) => Math.min(a, b)) / 1.15;
  const high = values.reduce((a, b) => Math.max(a, b)) * 1.15;
  const span = Math.log10(high / low);
  const ticks = [];
  const steps = span > 2.5 ? [1] : span > 0.8 ? [1, 2, 5] : [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++) {
    ticks.push(
      ...steps
        .map((step) => rounded(step * 10 ** power))
        .filter((tick) => tick >= low && tick <= high),
    );
  }
  return { ticks, place: (value) => from + ((to - from) * Math.log10(value / low)) / span };
}

/** One path for all dots. Those that would lie on one another are drawn once. */
function dotsPath(xs, ys, isDrawn) {
  const cells = new Set();
  xs.forEach(
    (x, at) => isDrawn(at) && cells.add(1000 * Math.round(x / 2) + Math.round(ys[at] / 2)),
  );
  return [...cells]
    .map((cell) => `M${2 * Math.floor(cell / 1000)} ${2 * (cell % 1000)}h0`)
    .join("");
}

function axesOf(x, y, width, title) {
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
  const level = (tick) => [
    svg("line", { x1: PLOT.left, x2: width - PLOT.right, y1: y.place(tick), y2: y.place(tick) }),
    label(PLOT.left - 6, y.place(tick) + 4, "end", `${whole(tick)}×`),
  ];
  const mark = (tick) => label(x.place(tick), PLOT.floor + 16, "middle", whole(tick));
  return [
    y.ticks.map(level),
    x.ticks.filter(Number.isInteger).map(mark),
    label(width / 2, PLOT.height - 8, "middle", title),
  ];
}

function plotOf(set, listed, width) {
  const { count, adjusted_lift } = set.measures;
  const rules = listed.filter((rule) => adjusted_lift[rule] > 0);
  if (!rules.length) return null;
  const counts = rules.map((rule) => count[rule]);
  const lifts = rules.map((rule) => adjusted_lift[rule]);
  const x = logScale(counts, PLOT.left, width - PLOT.right);
  const y = logScale(lifts, PLOT.floor, PLOT.top);
  const [xs, ys] = [counts.map(x.place), lifts.map(y.place)];

  const reading = html("span", { class: "on-screen pointed" }, "Point at a dot to read its rule.");
  const marker = svg("circle", { class: "marker" });
  const title = `${set.kind === "baskets" ? "Baskets" : "Customers"} (across) and like for like (up)`;
  const chart = svg(
    "svg",
    { viewBox: `0 0 ${width} ${PLOT.height}`, role: "img", "aria-label": title },
    axesOf(x, y, width, title),
    svg("path", { class: "dots weak", d: dotsPath(xs, ys, (at) => !isSolid(set, rules[at])) }),
    svg("path", { class: "dots", d: dotsPath(xs, ys, (at) => isSolid(set, rules[at])) }),
    marker,
  );
  chart.onpointermove = chart.onpointerdown = ({ offsetX, offsetY }) => {
    const scale = width / chart.clientWidth;
    const distance = (at) => (xs[at] - scale * offsetX) ** 2 + (ys[at] - scale * offsetY) ** 2;
    const nearest = xs.reduce((best, _, at) => (distance(at) < distance(best) ? at : best), 0);
    described(marker, { cx: xs[nearest], cy: ys[nearest], r: 6 });
    filled(reading, ruleInWords(set, rules[nearest]));
  };

  const undrawn = listed.length - rules.length;
  const caption = [
    `A dot for each of ${counted(rules.length, "rule")}, grey unless it is solid. `,
    undrawn > 0 && `Left out, with no like for like above 0: ${whole(undrawn)}. `,
    "Those to the top right are both common and strong. ",
  ];
  return html("figure", { id: "plot" }, chart, html("figcaption", {}, caption, reading));
}
