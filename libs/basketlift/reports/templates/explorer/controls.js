// The form. It holds no state of its own: it writes to the view, and is then set from the view.

const form = byId("controls");
const option = (value, text = value) => html("option", { value }, text);

function sortOptions() {
  const options = new Map();
  for (const column of RULE_SETS.flatMap(columnsOf)) {
    for (const sort of sortsOf(column).filter((each) => !options.has(each))) {
      options.set(sort, option(sort, `${column.title} ${sort.startsWith("-") ? "↓" : "↑"}`));
    }
  }
  return [...options.values()];
}

function setUpControls() {
  const { segment, level, sort } = form.elements;
  for (const name of DATA.baskets?.segments.names ?? []) segment.append(option(name));
  level.append(...LEVELS.map((name) => option(name)));
  sort.append(...sortOptions());
  for (const filter of FILTERS) {
    const isUseful =
      filter === "level" ? LEVELS.length > 1 : RULE_SETS.some((set) => applies(filter, set));
    form.elements[filter].closest("label").hidden = !isUseful;
  }
  byId("filters").open = matchMedia("(min-width: 52rem)").matches;

  form.oninput = ({ target: { name, type, value, checked } }) => {
    const isTyped = type === "search" || type === "number";
    change(
      { [name]: type === "checkbox" ? (checked ? "1" : "") : value, rows: "", items: "" },
      isTyped ? name : null,
    );
  };
  // Leaving a field ends its step of the history.
  form.addEventListener("focusout", () => history.replaceState(null, ""));
  form.onsubmit = (event) => event.preventDefault();
  byId("search").onkeydown = ({ key, isComposing, target }) => {
    if (key !== "Enter" || isComposing || !target.value) return;
    if (itemNamed(currentView().item) === undefined)
      document.querySelector(".directory a")?.click();
    else byId("subject").focus();
  };
  byId("clear").onclick = () => change(Object.fromEntries(FILTERS.map((filter) => [filter, ""])));
  byId("copy").onclick = copyLink;
}

function setControls(view) {
  for (const control of form.querySelectorAll("[name]")) {
    const value = view[control.name];
    if (control.type === "checkbox") control.checked = Boolean(value);
    else if (control.value !== value) control.value = value; // Else the caret would jump.
  }
  filled(byId("narrowed"), filtersInWords(view));
  byId("clear").hidden = !activeFilters(view).length;
}

async function copyLink() {
  try {
    await navigator.clipboard.writeText(location.href);
    filled(
      byId("status"),
      "Link copied. It works for anyone who can open this file at the same place.",
    );
  } catch {
    filled(
      byId("status"),
      "The browser keeps this page from copying. The link is in the address bar.",
    );
  }
}
