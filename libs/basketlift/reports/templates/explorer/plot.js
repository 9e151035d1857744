// Every rule of the lists in view as a dot: how common it is, against how strong.

const PLOT = { height: 320, left: 48, right: 28, top: 10, bottom: 44 };

/** `place` takes a value to a position. The ticks are round values. */
function logScale(values, from, to) {
  const low = values.reduce((a, b) => Math.min(a, b)) / 1.15, high = values.reduce((a, b) => Math.max(a, b)) * 1.15;
  const span = Math.log10(high / low), ticks = [];
  const steps = span > 2.5 ? [1] : span > 0.8 ? [1, 2, 5] : [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++) {
    ticks.push(...steps.map((step) => rounded(step * 10 ** power)).filter((tick) => tick >= low && tick <= high));
  }
  return { ticks, place: (value) => from + ((to - from) * Math.log10(value / low)) / span };
}

/** One path for all dots. Those that would lie on one another are drawn once. */
function dotsPath(xs, ys, isDrawn) {
  const cells = new Set();
  xs.forEach((x, at) => isDrawn(at) && cells.add(1000 * Math.round(x / 2) + Math.round(ys[at] / 2)));
  return [...cells].map((cell) => `M${2 * Math.floor(cell / 1000)} ${2 * (cell % 1000)}h0`).join("");
}

function plotOf(set, listed, width) {
  const rules = listed.filter((rule) => set.measures.adjusted_lift[rule] > 0);
  if (!rules.length) return null;
  const columns = columnsOf(set), named = (name) => columns.find((column) => column.name === name);
  const across = named("count"), up = named("adjusted_lift");
  const [counts, lifts] = [across, up].map(({ name }) => rules.map((rule) => set.measures[name][rule]));
  const floor = PLOT.height - PLOT.bottom, edge = width - PLOT.right;
  const x = logScale(counts, PLOT.left, edge), y = logScale(lifts, floor, PLOT.top);
  const xs = counts.map(x.place), ys = lifts.map(y.place);
  const isWeak = (at) => !isSolid(set, rules[at]);

  const reading = html("span", { class: "on-screen pointed" }, "Point at a dot to read its rule.");
  const marker = svg("circle", { class: "marker" });
  const point = ({ offsetX, offsetY, currentTarget }) => {
    const scale = width / currentTarget.clientWidth;
    const distance = (at) => (xs[at] - scale * offsetX) ** 2 + (ys[at] - scale * offsetY) ** 2;
    const nearest = xs.reduce((best, _, at) => (distance(at) < distance(best) ? at : best), 0);
    described(marker, { cx: xs[nearest], cy: ys[nearest], r: 6 });
    filled(reading, ruleInWords(set, rules[nearest]));
  };
  const axes = `${across.title} (across) and ${up.title.toLowerCase()} (up)`;
  return html("figure", { id: "plot" },
    svg("svg", { viewBox: `0 0 ${width} ${PLOT.height}`, role: "img", "aria-label": axes, onpointermove: point, onpointerdown: point },
      y.ticks.map((tick) => [
        svg("line", { x1: PLOT.left, x2: edge, y1: y.place(tick), y2: y.place(tick) }),
        svg("text", { x: PLOT.left - 6, y: y.place(tick) + 4, "text-anchor": "end" }, `${whole(tick)}×`),
      ]),
      x.ticks.filter(Number.isInteger).map((tick) =>
        svg("text", { x: x.place(tick), y: floor + 16, "text-anchor": "middle" }, whole(tick))),
      svg("text", { x: (PLOT.left + edge) / 2, y: PLOT.height - 8, "text-anchor": "middle" }, axes),
      svg("path", { class: "dots weak", d: dotsPath(xs, ys, isWeak) }),
      svg("path", { class: "dots", d: dotsPath(xs, ys, (at) => !isWeak(at)) }),
      marker),
    html("figcaption", {},
      `A dot for each of ${counted(rules.length, "rule")}, grey unless it is solid. `,
      rules.length < listed.length && `Another ${whole(listed.length - rules.length)} have no like for like above 0. `,
      "Those to the top right are both common and strong. ", reading));
}
