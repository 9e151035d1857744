// Users' text reaches the page through textContent alone.
const RULES = COLUMNS.lift.map((_, row) =>
  Object.fromEntries([["rank", row], ...Object.entries(COLUMNS).map(([name, all]) => [name, all[row]])]));
const percent = (digits) => (value) => `${(100 * value).toFixed(digits)}%`;
const HEADINGS = [
  ...(SEGMENTED ? [["segment", "Segment", String]] : []),
  ["antecedent", "Baskets with", (items) => items.join(" + ")],
  ["consequent", "also hold", String],
  ["count", "Baskets", (count) => count.toLocaleString("en")],
  ["support", "Support", percent(2)],
  ["confidence", "Confidence", percent(0)],
  ["lift", "Lift", (lift) => lift.toFixed(2)],
  ["q_value", "q-value", (q) => (q < 0.001 ? "< 0.001" : q.toFixed(3))],
  ...("holds_later" in COLUMNS ? [["holds_later", "Holds later", (held) => (held === null ? "no data" : held ? "yes" : "no")]] : []),
];
const PAGE = 50, DOTS = 3000, NODES = 18;
const form = document.getElementById("filters");
const view = { column: "rank", direction: 1, rows: PAGE };

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  element.textContent = text;
  return parent.appendChild(element);
}

function emptied(selector) {
  const element = document.querySelector(selector);
  element.replaceChildren();
  return element;
}

const itemsOf = (rule) => [...rule.antecedent, rule.consequent];
const inWords = (rule) => `${rule.antecedent.join(" + ")} → ${rule.consequent}, lift ${rule.lift.toFixed(2)}`;
const alignment = (column) => (typeof RULES[0][column] === "number" ? { class: "number" } : {});

function chosen() {
  const { search, confidence, lift, count, sound, distinct } = form.elements;
  const words = search.value.trim().toLowerCase();
  const kept = RULES.filter((rule) =>
    100 * rule.confidence >= +confidence.value && rule.lift >= +lift.value && rule.count >= +count.value
    && !(sound.checked && (rule.redundant || rule.q_value > SIGNIFICANT))
    && !(distinct.checked && rule.variant)
    && [...itemsOf(rule), rule.segment ?? ""].some((item) => item.toLowerCase().includes(words)));
  const { column, direction } = view;
  return kept.sort((a, b) => direction * ((a[column] > b[column]) - (a[column] < b[column])));
}

function drawTable(rules) {
  const body = emptied("#rules tbody");
  for (const rule of rules.slice(0, view.rows)) {
    const row = add(body, "tr");
    HEADINGS.forEach(([column, , format]) => add(row, "td", alignment(column), format(rule[column])));
  }
  document.getElementById("shown").textContent = `${rules.length.toLocaleString("en")} rules match.`;
  document.getElementById("more").hidden = rules.length <= view.rows;
}

function drawPlot(rules) {
  const plot = emptied("#plot");
  const dots = rules.slice(0, DOTS).sort((a, b) => a.lift - b.lift);
  if (!dots.length) return;
  const logs = dots.map((rule) => Math.log(rule.support));
  const low = Math.min(...logs), span = Math.max(...logs) - low || 1;
  for (const step of [0, 0.25, 0.5, 0.75, 1]) {
    add(plot, "line", { x1: 50, x2: 500, y1: 335 - 320 * step, y2: 335 - 320 * step });
    add(plot, "text", { x: 42, y: 339 - 320 * step, "text-anchor": "end" }, percent(0)(step));
    add(plot, "text", { x: 58 + 434 * step, y: 353, "text-anchor": "middle" }, percent(2)(Math.exp(low + span * step)));
  }
  add(plot, "text", { x: 275, y: 374, "text-anchor": "middle" }, "Support (across) and confidence (up)");
  dots.forEach((rule, at) => {
    const place = { cx: 58 + (434 * (logs[at] - low)) / span, cy: 335 - 320 * rule.confidence };
    add(add(plot, "circle", { ...place, r: 3.5, opacity: 0.12 + 0.8 * ((at + 1) / dots.length) ** 3 }), "title", {}, inWords(rule));
  });
}

function drawNetwork(rules) {
  const network = emptied("#network");
  const items = new Set(), drawn = [];
  for (const rule of rules.slice(0, 200)) {
    if (new Set([...items, ...itemsOf(rule)]).size > NODES) break;
    itemsOf(rule).forEach((item) => items.add(item));
    drawn.push(rule);
  }
  const places = new Map([...items].map((item, at) => {
    const angle = (2 * Math.PI * (at + 0.5)) / items.size;
    return [item, [260 + 105 * Math.sin(angle), 190 - 170 * Math.cos(angle)]];
  }));
  for (const rule of drawn) {
    for (const item of rule.antecedent) {
      const d = `M${places.get(item)} Q260,190 ${places.get(rule.consequent)}`;
      add(add(network, "path", { d, "stroke-width": 1 + 3 * rule.confidence }), "title", {}, inWords(rule));
    }
  }
  for (const [item, [x, y]] of places) {
    const node = add(network, "g", { cursor: "pointer" }), right = x >= 260;
    add(node, "circle", { cx: x, cy: y, r: 5 });
    add(node, "text", { x: x + (right ? 9 : -9), y: y + 4, "text-anchor": right ? "start" : "end" },
      item.length > 20 ? `${item.slice(0, 19)}…` : item);
    add(node, "title", {}, item);
    node.onclick = () => { form.elements.search.value = item; draw(); };
  }
}

function draw() {
  const rules = chosen();
  [drawTable, drawPlot, drawNetwork].forEach((part) => part(rules));
}

for (const [column, title] of HEADINGS) {
  const heading = add(document.querySelector("#rules thead tr"), "th", alignment(column));
  add(heading, "button", { type: "button" }, title).onclick = () => {
    const first = alignment(column).class && column !== "q_value" ? -1 : 1;
    Object.assign(view, { column, direction: view.column === column ? -view.direction : first });
    draw();
  };
}
form.oninput = () => { view.rows = PAGE; draw(); };
form.onsubmit = (event) => event.preventDefault();
document.getElementById("more").onclick = () => { view.rows += 4 * PAGE; draw(); };
draw();
