// A long table: all its rows are in the data, and only the first that match are in the document.
for (const root of document.querySelectorAll(".long")) {
  const data = dataOf(root.querySelector("script")), columns = data.columns.map(unpacked);
  const [search, body, more] = ["input", "tbody", ".more"].map((part) => root.querySelector(part));
  const cells = [...root.querySelectorAll("th")], headings = cells.map((cell) => cell.textContent);
  const pickable = root.dataset.name === "agents";
  const order = [...columns[0].keys()];
  let found = order, limit = data.page, picked = null, searched = null;

  const text = (c, row) =>
    data.columns[c].texts ? short(columns[c][row]) : written(columns[c][row], data.digits);
  // A row of null undoes the pick, as does a second click.
  const pick = (row, inTable = true) => {
    picked = row;
    for (const line of body.rows) mark(line);
    if (row === null) return announce("picked", { row, name: null });
    const facts = headings.map((heading, c) => [heading, text(c, row)]).slice(1);
    announce("picked", { row, name: columns[0][row], kind: headings[0], facts, values: columns.map((column) => column[row]), inTable });
  };
  const mark = (line) =>
    line.row === picked ? line.setAttribute("aria-current", "true") : line.removeAttribute("aria-current");
  const lineOf = (row) => {
    const line = made("tr", { row }, ...columns.map((_, c) => made("td", {}, text(c, row))));
    const name = line.cells[0], onclick = () => pick(row === picked ? null : row);
    if (pickable) name.replaceChildren(made("button", { type: "button", onclick }, name.textContent));
    if (data.keys > 1) name.dataset.rest = columns.slice(1, data.keys).map((key) => short(key[row])).join(" · ");
    mark(line);
    return line;
  };
  const show = () => {
    body.replaceChildren(...found.slice(0, limit).map(lineOf));
    const matching = found.length < order.length ? ` that match, among ${written(order.length)}` : "";
    root.querySelector(".count").textContent =
      `Showing ${written(body.rows.length)} of ${written(found.length)}${matching}.`;
    root.querySelector(".download").textContent = `Download ${matching ? "the matches" : "all"} as CSV`;
    more.hidden = found.length <= limit;
  };
  // A name that is typed in full comes first, however many others contain it.
  const filter = () => {
    const wanted = search.value.trim().toLowerCase(), keys = columns.slice(0, data.keys);
    found = order;
    if (wanted) {
      searched ??= keys.map((key) => key.map((name) => name.toLowerCase()));
      const whole = (row) => searched.some((key) => key[row] === wanted);
      const hits = order.filter((row) => searched.some((key) => key[row].includes(wanted)));
      found = [...hits.filter(whole), ...hits.filter((row) => !whole(row))];
    }
    limit = data.page;
    show();
  };
  search.addEventListener("input", filter);
  search.addEventListener("keydown", ({ key }) => key === "Enter" && pickable && found.length && pick(found[0]));
  more.addEventListener("click", () => {
    limit += 5 * data.page;
    show();
  });
  const pickName = (name, row = columns[0].indexOf(name)) => pick(row < 0 || row === picked ? null : row, false);
  if (pickable) whenTold("pick", pickName);

  cells.forEach((cell, c) =>
    cell.addEventListener("click", () => {
      const sign = cell.getAttribute("aria-sort") === "descending" ? 1 : -1;
      for (const other of cells) other.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const { texts, numeric } = data.columns[c], values = numeric ? columns[c].map(Number) : columns[c];
      const { compare } = new Intl.Collator(undefined, { numeric: true });
      if (texts && !numeric) order.sort((a, b) => sign * compare(values[a], values[b]));
      else order.sort((a, b) => isNaN(values[a]) - isNaN(values[b]) || sign * (values[a] - values[b]) || 0);
      filter();
    }),
  );

  // As `write_table` does, put an apostrophe before text that a spreadsheet would run as a formula,
  // wherever a cell could begin: where the separator is a semicolon, quotes do not keep a field whole.
  const formula = /^(?=[\t\r\n])|(?<=^|[;\t\r\n])(?=(?:[^\S\t\r\n]|")*[-=+@－＝＋＠])/g;
  const quoted = (value) => `"${value.replace(formula, "'").replaceAll('"', '""')}"`;
  const field = (c, row) => {
    const value = columns[c][row], { texts, numeric, width } = data.columns[c];
    if (texts) return numeric ? value : quoted(value);
    if (!Number.isFinite(value)) return Number.isNaN(value) ? "" : value > 0 ? "inf" : "-inf";
    return width === 4 ? Number(value.toPrecision(7)) : value;
  };
  root.querySelector(".download").addEventListener("click", () => {
    const lines = [headings.map(quoted), ...found.map((row) => columns.map((_, c) => field(c, row)))];
    const file = new Blob(["\ufeff", lines.map((line) => `${line}\r\n`).join("")], { type: "text/csv" });
    const link = made("a", { href: URL.createObjectURL(file), download: `${root.dataset.name}.csv` });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  });
  if (data.keys > 1) cells[0].dataset.rest = headings.slice(1, data.keys).join(" · ");
  show();
}

// A table that is wider or taller than its box says so.
for (const box of document.querySelectorAll(".scroll, .stacking")) {
  const hint = made("p", { className: "small hint", hidden: true });
  const look = () => {
    const ways = [box.scrollWidth > box.clientWidth + 1 && "sideways →", box.scrollHeight > box.clientHeight + 1 && "down ↓"].filter(Boolean);
    [hint.hidden, hint.textContent] = [!ways.length, `This table scrolls ${ways.join(" and ")}`];
  };
  box.before(hint);
  const observer = new ResizeObserver(() => requestAnimationFrame(look));
  for (const part of [box, box.firstElementChild]) observer.observe(part);
}
