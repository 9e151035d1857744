// The view as a file: all rules that pass its filters, also those not yet on the screen.

/** An apostrophe keeps a spreadsheet from running text as a formula. */
function csvCell(value) {
  if (typeof value === "number")
    return Number.isNaN(value) ? "" : Number.isInteger(value) ? value : rounded(value);
  const text = /^(\s*[=+\-@]|[\t\r])/.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

/** For each column of the set's files, a function from a rule to its value. */
function fieldsOf(set) {
  const fields = new Map(
    columnsOf(set).map(({ name, isSide, word }) => [
      name,
      (rule) => {
        if (isSide) return sideText(set[name], rule);
        const value = set.measures[name][rule];
        return word && !Number.isNaN(value) ? word(value) : value;
      },
    ]),
  );
  return set.measures.q_value
    ? fields.set("q_value", (rule) => set.measures.q_value[rule])
    : fields;
}

/** The first row of each list has a note of what the list leaves out. */
function csvOf(answers, view) {
  const lists = answers.filter(({ set }) => set);
  const names = [...new Set(lists.flatMap(({ set }) => [...fieldsOf(set).keys()]))];
  const rows = lists.flatMap((answer) => {
    const { title, set, rules } = answer;
    const fields = fieldsOf(set);
    const note = [filtersInWords(view), accountOf(answer, view, rules.length)].join(" ").trim();
    return rules.map((rule, at) => [
      title,
      ...names.map((name) => fields.get(name)?.(rule) ?? NaN),
      at ? NaN : note,
    ]);
  });
  return [["list", ...names, "note"], ...rows]
    .map((row) => `${row.map(csvCell).join(",")}\r\n`)
    .join("");
}

function download(answers, view) {
  // Without the byte order mark, Excel misreads every letter beyond ASCII.
  const file = new Blob(["\uFEFF", csvOf(answers, view)], { type: "text/csv;charset=utf-8" });
  const words = `rules ${view.item}`.match(/[\p{L}\p{N}]+/gu);
  const href = URL.createObjectURL(file);
  html("a", { href, download: `${shortened(words.join("-"), 60)}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
