// An answer as a table, with an account of every rule that is not in it.

const ROWS_IN_OVERVIEW = 12;
const ROWS = 50;
const MORE_ROWS = 200;
const MOST_ROWS = 2000;

function listOf(answer, view, subject, isAlone) {
  const { ask, title, set, rules } = answer;
  const heading = html("h2", {}, title);
  if (!set)
    return html(
      "section",
      { id: ask },
      heading,
      byId(`without-${answer.kind}`).content.cloneNode(true),
    );
  const wanted = Number(view.rows) > 0 ? Math.min(Number(view.rows), MOST_ROWS) : ROWS;
  const shown = rules.slice(0, isAlone ? wanted : ROWS_IN_OVERVIEW);
  return html(
    "section",
    { id: ask },
    heading,
    shown.length > 0 && html("p", { class: "reading" }, ruleInWords(set, shown[0])),
    html("p", { class: "note account" }, accountOf(answer, view, shown.length)),
    shown.length > 0 && tableOf(answer, shown, view, subject),
    shown.length < rules.length &&
      html("p", { class: "on-screen" }, wayToMore(answer, view, shown.length, isAlone)),
  );
}

function wayToMore({ ask, rules }, view, shown, isAlone) {
  if (!isAlone)
    return html(
      "a",
      { href: addressOf({ ...view, ask, rows: "" }) },
      `See all ${whole(rules.length)}`,
    );
  if (shown >= MOST_ROWS) return `The CSV file has the other ${whole(rules.length - shown)}.`;
  const onclick = () => change({ rows: String(shown + MORE_ROWS) }, "rows");
  return html("button", { type: "button", id: "more", onclick }, "Show more");
}

function accountOf(answer, view, shown) {
  const { set, rules, held, total } = answer;
  const unheeded = activeFilters(view).filter((filter) => !applies(filter, set));
  const solid = rules.filter((rule) => isSolid(set, rule)).length;
  const sentences = [
    rules.length > 0 &&
      `Showing ${whole(shown)} of ${counted(rules.length, "rule")} (${whole(solid)} solid).`,
    held > rules.length &&
      `The filters hide ${whole(held - rules.length)}${rules.length ? " more" : ", which is all"}.`,
    cutOf(answer),
    !held && !total && `No rule. ${thresholdsOf(set)}`,
    unheeded.length > 0 &&
      `Not applied to this list: ${unheeded.map((filter) => filterInWords(filter, view)).join("; ")}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

/** What the page leaves out of an answer, if anything. */
function cutOf({ set, held, total }) {
  if (total === undefined) return cutOf({ set, held: sizeOf(set), total: set.total });
  const rest = `the other ${whole(total - held)} are in ${set.table}`;
  return held < total ? `This page holds ${whole(held)} of ${whole(total)} rules; ${rest}.` : "";
}

function thresholdsOf({ kind, by, least_count, least_confidence, limits }) {
  const cases = `${counted(least_count, kind === "baskets" ? "basket" : "customer")}${by ? ` in one ${by}` : ""}`;
  const others = Object.entries(limits)
    .map(([name, value]) => `${name}: ${value}`)
    .join("; ");
  return (
    `A rule needs at least ${cases}, and must be right at least ${percent(least_confidence)} of the time.` +
    (others && ` The project also sets ${others}.`)
  );
}

function tableOf({ ask, title, set }, shown, view, subject) {
  const columns = columnsOf(set).filter(({ name }) => !(name === "segment" && view.segment));
  const showItem = (item) =>
    item === subject.item ? html("b", {}, itemLabel(item)) : itemLink(item, view);
  const cell = (column, rule) =>
    html(
      "td",
      { class: classOf(column), "data-title": column.title },
      column.isSide
        ? spelled(stepsOf(set[column.name], rule), showItem)
        : measureText(column, set, rule),
    );
  const row = (rule) =>
    html(
      "tr",
      { class: isSolid(set, rule) ? undefined : "weak" },
      columns.map((column) => cell(column, rule)),
    );
  return html(
    "table",
    { class: "rules", "aria-label": title },
    html(
      "thead",
      {},
      html(
        "tr",
        {},
        columns.map((column) => headingOf(column, view, ask)),
      ),
    ),
    html("tbody", {}, shown.map(row)),
  );
}

const classOf = ({ name, show, isSide }) => `${name} ${show ? "number" : isSide ? "side" : "word"}`;

/** A column's two sorts, the more useful first. */
const sortsOf = ({ name, show, isBestSmallest = !show }) =>
  isBestSmallest ? [name, `-${name}`] : [`-${name}`, name];

function headingOf(column, view, ask) {
  const { name, title, meaning, show } = column;
  const sorts = sortsOf(column);
  const order =
    view.sort === name ? "ascending" : view.sort === `-${name}` ? "descending" : undefined;
  const onclick = () => change({ sort: sorts[sorts.indexOf(view.sort) + 1] ?? "" });
  return html(
    "th",
    { scope: "col", class: classOf(column), "aria-sort": order },
    html("button", { type: "button", id: `sort-${ask}-${name}`, title: meaning, onclick }, title),
    show && html("small", {}, name.replace("_", " ")),
  );
}
