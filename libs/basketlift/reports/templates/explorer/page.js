// Draws the whole page from the view, whenever that changes.

const PAGE_TITLE = document.title;

function tabsOf(answers, chosen, view) {
  const tab = (ask, text, count) =>
    html(
      "a",
      {
        id: `ask-${ask}`,
        href: addressOf({ ...view, ask, rows: "" }),
        "aria-current": String(ask === (chosen?.ask ?? "")),
      },
      text,
      count && [" ", html("b", {}, count)],
    );
  return [
    tab("", "Overview"),
    answers.map(({ ask, tab: text, set, rules }) => tab(ask, text, set && whole(rules.length))),
  ];
}

/** Of the first set that has rules in view, in the order of the tables. */
function chartsOf(answers, view) {
  const set = answers.find(({ rules }) => rules.length)?.set;
  if (!set) return null;
  const lists = answers.filter((answer) => answer.set === set);
  const isListed = new Uint8Array(sizeOf(set));
  for (const list of lists) for (const rule of list.rules) isListed[rule] = 1;
  const rules = sorted(
    numbersWhere(sizeOf(set), (rule) => isListed[rule]),
    set,
    view.sort,
  );
  const width = Math.min(520, byId("lists").clientWidth);
  return [
    html(
      "h2",
      {},
      set.kind === "baskets"
        ? "Rules within a basket, at a glance"
        : "Rules over time, at a glance",
    ),
    html("div", { class: "pair" }, plotOf(set, rules, width), networkOf(set, rules, width, view)),
  ];
}

function draw() {
  const view = currentView();
  const subject = subjectOf(view);
  const focused = document.activeElement;
  const answers = answersTo(view, subject);
  const chosen = answers.find(({ ask }) => ask === view.ask);
  // The overview says once, and not twice, how to get a kind of rule that was not mined.
  const shown = chosen ? [chosen] : answers.filter(({ set, side }) => set || side !== "consequent");
  const matches = shown.reduce((sum, { rules }) => sum + rules.length, 0);

  document.title = subject.isAll ? PAGE_TITLE : `${view.item} · ${PAGE_TITLE}`;
  setControls(view);
  filled(byId("subject"), headline(subject, view));
  filled(byId("about"), aboutSubject(subject, view));
  filled(byId("questions"), tabsOf(answers, chosen, view));
  filled(
    byId("lists"),
    shown.map((answer) => listOf(answer, view, subject, Boolean(chosen))),
  );
  filled(byId("charts"), chartsOf(shown, view));
  filled(byId("status"), html("span", { class: "spoken" }, `${counted(matches, "rule")} in view.`));
  Object.assign(byId("download"), { disabled: !matches, onclick: () => download(shown, view) });

  // What had the keyboard's focus may just have been replaced, or hidden.
  if (focused !== document.body && (!focused.isConnected || focused.hidden)) {
    const successor = byId(focused.id);
    (successor && !successor.hidden ? successor : byId("subject")).focus({ preventScroll: true });
  }
}

function followLink(event) {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const isTab = link.parentElement === byId("questions");
  visit(link.getAttribute("href"));
  if (isTab) return;
  byId("subject").focus({ preventScroll: true });
  scrollTo(0, 0);
}

filled(byId("meanings"), RULE_SETS.map(glossary));
filled(
  byId("limits"),
  RULE_SETS.map((set) =>
    html(
      "p",
      {},
      thresholdsOf(set),
      " ",
      cutOf({ set }) || `The page holds all of ${set.table}.`,
      " ",
      unlistedOf(set),
    ),
  ),
);
setUpControls();
addEventListener("click", followLink);
addEventListener("popstate", draw);
draw();
