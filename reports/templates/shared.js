// What the other scripts share. A user's text only ever enters the page as `textContent`.
const byId = (id) => document.getElementById(id);
const dataOf = (script) => JSON.parse(script.textContent);
const made = (tag, properties = {}, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

// A column from columns.py, as an array.
const unpacked = (column) => {
  if (column.codes) return Array.from(unpacked(column.codes), (code) => column.texts[code]);
  if (column.texts) return column.texts;
  const text = atob(column.data), bytes = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) bytes[k] = text.charCodeAt(k);
  const values = new (column.width === 4 ? Float32Array : Float64Array)(bytes.buffer);
  return values.length < column.length ? new Float64Array(column.length).fill(values[0]) : values;
};

// As `number` in columns.py.
const written = (value, digits = 4) => {
  const size = Math.abs(value), sign = value < 0 ? "−" : "";
  if (Number.isNaN(value)) return "–";
  if (size === Infinity) return `${sign}∞`;
  if (size && (size < 1e-5 || size >= 1e15)) {
    const [front, power] = size.toExponential(digits - 1).split("e");
    const raised = [...String(Number(power))].map((c) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[c] ?? "⁻").join("");
    return `${sign}${Number(front)} × 10${raised}`;
  }
  const places = size ? Math.max(digits - 1 - Math.floor(Math.log10(size)), 0) : 0;
  return sign + size.toLocaleString("en", { maximumFractionDigits: Math.min(places, 20) });
};
// Enough digits to tell apart values that lie within `span` of each other.
const within = (span) => (value) => {
  const shared = Math.floor(Math.log10(Math.abs(value) / span)); // past 11, only rounding differs
  return written(value, shared > 0 && shared < 12 ? Math.min(5 + shared, 14) : 5);
};
const extent = (values) => {
  let lo = Infinity, hi = -Infinity;
  for (const value of values) [lo, hi] = [Math.min(lo, value), Math.max(hi, value)];
  return [lo, hi];
};
const counted = (count, noun) => `${written(count)} ${noun}${count === 1 ? "" : "s"}`;
const short = (text, most = 120) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

// Shows the text of the point nearest the pointer. `points()` gives each a `left` and `top` in the window.
const tip = made("div", { className: "tip", hidden: true });
const spot = made("div", { className: "spot", hidden: true });
const hideTip = () => (tip.hidden = spot.hidden = true);
const nearest = (points, event) => {
  let best = null, least = 40;
  for (const point of points) {
    const distance = Math.hypot(point.left - event.clientX, point.top - event.clientY);
    if (distance <= least) [best, least] = [point, distance];
  }
  return best;
};
const hoverable = (element, points) => {
  const show = (event) => {
    const point = nearest(points(), event);
    if (!point) return hideTip();
    (element.closest("dialog") ?? document.body).append(tip, spot);
    tip.textContent = point.lines().filter(Boolean).join("\n");
    tip.hidden = spot.hidden = false;
    const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
    const above = point.top - tip.offsetHeight - 14;
    tip.style.left = `${Math.max(4, Math.min(point.left - tip.offsetWidth / 2, room))}px`;
    tip.style.top = `${above > 0 ? above : point.top + 14}px`;
    Object.assign(spot.style, { left: `${point.left}px`, top: `${point.top}px` });
  };
  element.addEventListener("pointermove", show);
  element.addEventListener("pointerdown", show);
  element.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hideTip());
};
addEventListener("pointerdown", hideTip, true);
addEventListener("scroll", hideTip, true);

// The table, the agent's panel and the replay tell each other of a pick through the document.
const announce = (type, detail) => document.dispatchEvent(new CustomEvent(type, { detail }));
const whenTold = (type, act) => document.addEventListener(type, (event) => act(event.detail));
