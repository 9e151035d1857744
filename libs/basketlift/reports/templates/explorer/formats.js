// Numbers as people read them.

const whole = (value) => value.toLocaleString("en");
const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;
const rounded = (value) => Number(value.toPrecision(6));

/** Never rounded to none or all. */
function percent(share) {
  if (share > 0.995 && share < 1) return "> 99%";
  return `${share > 0 && share < 0.1 ? (100 * share).toPrecision(2) : Math.round(100 * share)}%`;
}

const times = (ratio) =>
  `${ratio < 100 ? ratio.toFixed(ratio < 10 ? 2 : 1) : whole(Math.round(ratio))}×`;

function delay(days) {
  if (days >= 1) return counted(Math.round(days), "day");
  return 24 * days >= 1
    ? counted(Math.round(24 * days), "hour")
    : counted(Math.round(1440 * days), "minute");
}

const UNITS = { s: "second", min: "minute", h: "hour", d: "day", w: "week", mo: "month" };

/** A gap of the project file, such as 28d. */
function gapInWords(gap) {
  const [, length, unit] = gap.match(/^(.*?)([a-z]*)$/);
  return unit in UNITS ? counted(Number(length), UNITS[unit]) : gap;
}
