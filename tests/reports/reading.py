"""What any page must get right, checked in the browser."""

import re

import pandas as pd

PHONE, DESK, PAPER = ({"width": width, "height": 800} for width in (360, 1280, 718))
_RAW = re.compile(
    r"\b\d+(\.\d+)?e[+-]?\d+\b|\b(None|nan|NaN|NaT|null|undefined|inf)\b|\.0*[1-9]\d{8}|\.0{5,}\b"
    r"|(?<![\d.,])\b1 (rows|entities|examples|columns|rules|baskets|days|responses|problems|tables)"
)
_OFF_THE_EDGE = """() => [...document.querySelectorAll("body *")]
  .filter((e) => e.checkVisibility() && !e.closest("svg"))
  .filter((e) => e.getBoundingClientRect().right > innerWidth + 1
    || (getComputedStyle(e).overflowX !== "visible" && e.scrollWidth > e.clientWidth + 1))
  .map((e) => e.outerHTML.slice(0, 200))"""
_FOCUS = """() => {
  const e = document.activeElement, box = e.getClientRects()[0];
  const hit = document.elementFromPoint(box.left + 2, Math.max(box.top, 0) + 6);
  e.dataset.reached = "";
  return [getComputedStyle(e).outlineStyle !== "none" && e.contains(hit), e.tagName, e.innerText];
}"""


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach((e) => (e.open = true))")


def raw_numbers(page):
    """Those in the text, and in the labels of charts."""
    unfold(page)
    labels = page.evaluate("""() => [...document.images].map((image) => {
      const svg = new DOMParser().parseFromString(atob(image.src.split(",")[1]), "image/svg+xml");
      return [...svg.querySelectorAll("text")].map((text) => text.textContent).join(" | ");
    })""")
    text = "\n".join([page.inner_text("body"), *labels])
    return [text[max(found.start() - 30, 0) : found.end() + 10] for found in _RAW.finditer(text)]


def off_the_edge(page):
    return page.evaluate(_OFF_THE_EDGE)[:3]


def unprinted(page):
    """What is folded away on the screen belongs on paper too."""
    return page.locator("td, figure, p").evaluate_all("""(parts) => parts
      .filter((e) => e.textContent && !e.closest(".on-screen") && !e.checkVisibility())
      .map((e) => e.textContent)""")


def missed_by_keyboard(page):
    """Tabs through the page, opening what is folded. Returns what had no visible focus."""
    controls, unseen = "a[href], summary, [tabindex='0']", []
    for _ in range(page.locator(controls).count()):
        page.keyboard.press("Tab")
        is_seen, tag, text = page.evaluate(_FOCUS)
        unseen += [] if is_seen else [text]
        if tag == "SUMMARY":
            page.keyboard.press("Enter")
    return unseen + page.locator(f":is({controls}):not([data-reached])").all_text_contents()


def shown_table(page, selector):
    """As text, under its headings and by its first column."""
    rows = page.locator(f"{selector} tr").evaluate_all(
        "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim()))"
    )
    return pd.DataFrame(rows[1:], columns=rows[0]).set_index(rows[0][0])


def numbers(texts):
    """Percentages stay as they are shown, and an empty cell is NaN."""
    return [float(re.sub("[,%]", "", text) or "nan") for text in texts]
