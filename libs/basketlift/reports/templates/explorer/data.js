// The items and rules, as reports/explorer/packing.py wrote them. Both are known by their numbers.

const ARRAYS = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  float32: Float32Array,
};

function bytesOf(base64) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
}

function unpacked(packed) {
  if (packed?.constructor !== Object) return packed;
  if (packed.base64 !== undefined) return new ARRAYS[packed.dtype](bytesOf(packed.base64).buffer);
  return Object.fromEntries(Object.entries(packed).map(([name, part]) => [name, unpacked(part)]));
}

/** Either of the two sets of rules, `baskets` and `sequences`, may be null. */
const DATA = unpacked(JSON.parse(byId("data").textContent));
const RULE_SETS = [DATA.baskets, DATA.sequences].filter(Boolean);

/** 0, 1, 2 and so on, as far as they pass the test. */
function numbersWhere(size, passes) {
  const numbers = [];
  for (let number = 0; number < size; number++) if (passes(number)) numbers.push(number);
  return numbers;
}

/** A side is the `antecedent` or `consequent` of all rules in a set, laid end to end. */
function sideHas(side, rule, passes) {
  for (let at = side.offsets[rule]; at < side.offsets[rule + 1]; at++) {
    if (passes(side.items[at])) return true;
  }
  return false;
}

const ruleHas = (set, rule, passes) =>
  sideHas(set.antecedent, rule, passes) || sideHas(set.consequent, rule, passes);

/** The items of each step. A basket is one step. */
function stepsOf(side, rule) {
  const steps = [];
  for (let at = side.offsets[rule]; at < side.offsets[rule + 1]; at++) {
    if (!steps.length || side.begins_step?.[at]) steps.push([]);
    steps.at(-1).push(side.items[at]);
  }
  return steps.map((items) => items.sort((a, b) => a - b));
}

const lengthOf = (side, rule) => side.offsets[rule + 1] - side.offsets[rule];
const sizeOf = (set) => set.antecedent.offsets.length - 1;
