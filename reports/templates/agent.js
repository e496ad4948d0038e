// The panel of the picked agent: its figures, its lies, and its rows among the others.
{
  const panel = byId("picked"), drawn = dataOf(byId("drawn"));
  const [title, facts, svg, table] = ["h3", "dl", "svg", "table"].map((part) => panel.querySelector(part));
  const show = drawn && stageOn(svg);
  let columns = null;
  const known = drawn?.known.map(([heading, column], k) => [`known${k}`, heading, column]) ?? [];

  const rowsAt = (position, owner) => {
    columns ??= [...Object.entries(drawn.rows), ...known].map((parts) => [parts[0], unpacked(parts.at(-1))]);
    const sizes = unpacked(drawn.sizes), kept = (size) => Math.min(size, drawn.most);
    const first = sizes.slice(0, position).reduce((sum, size) => sum + kept(size), 0);
    const rows = Array.from({ length: kept(sizes[position]) }, (_, k) => {
      const row = Object.fromEntries(columns.map(([key, values]) => [key, values[first + k]]));
      return { owner, report_x: row.x, ...row };
    });
    return [rows, sizes[position]];
  };

  // A ballot on the triangle, as a row for each project.
  const byProject = ([own]) => {
    const told = sharesAt(drawn.scene, own.report_x, own.report);
    const row = (truth, k) => ({ ...own, x: k + 1, report_x: k + 1, truth, report: told[k] });
    return sharesAt(drawn.scene, own.x, own.truth).map(row);
  };

  const inWords = (rows, size) => {
    if (!size) return "It was not in the sample that was played.";
    const lies = rows.map((row) => Math.hypot(row.report - row.truth, row.report_x - row.x));
    const count = lies.filter(Boolean).length, largest = written(extent(lies)[1]);
    const unit = drawn.scene.projects ? "share" : "row";
    const all = rows.length < size ? `the first ${written(rows.length)} of its ${counted(size, unit)}` : `its ${counted(size, unit)}`;
    if (drawn.scene.honest_x && !drawn.scene.corners) return count ? `In this picture, its report is ${largest} from the truth.` : "In this picture, it tells the truth.";
    if (!count) return size > 1 ? `In the simulation it tells the truth on ${all}.` : "In the simulation it tells the truth.";
    if (size > 1) return `In the simulation it lies on ${written(count)} of ${all}, by up to ${largest}.`;
    const write = within(lies[0] * 100);
    return `In the simulation it reports ${write(rows[0].report)}, where the truth is ${write(rows[0].truth)}.`;
  };

  const harmInWords = (rise) => {
    const { if_, error, honest } = drawn.harm, after = honest + rise;
    if (Number.isNaN(rise)) return "The harm that it does alone was not computed.";
    if (!rise) return `${if_}, the ${error} would stay at ${written(honest)}.`;
    const share = Math.abs(rise) / honest, percent = share < 1e-4 ? "under 0.01" : written(100 * share, 2);
    const ends = share < 1e-3 ? `by ${written(Math.abs(rise), 2)}, from ${written(honest)}` : `from ${written(honest)} to ${written(after)}`;
    return `${if_}, the ${error} would ${rise > 0 ? "rise" : "fall"} ${ends}${honest ? ` (${percent}%)` : ""}.`;
  };

  const list = (rows, reach) => {
    const { name, label, honest_x: points, ranked, plane, projects, corners } = drawn.scene;
    let headings = points
      ? { x: `True ${name}`, report_x: `Reported ${name}`, ...(plane && { truth: `True ${label}`, report: `Reported ${label}` }) }
      : { ...(!ranked && { x: name }), truth: "Truth", report: "Report", honest: "Fit to the truth", fit: "Fit to the reports" };
    if (corners) headings = { truth: "Truth", report: "Report" };
    if (projects) headings = { x: "Project", ...headings };
    if (drawn.rows.weight) headings.weight = "Weight";
    if (known.some(([, heading]) => heading === name)) delete headings.x;
    headings = { ...Object.fromEntries(known), ...headings };
    const write = (key) => {
      if (key.startsWith("known")) return (value) => (value.toPrecision ? String(Number(value.toPrecision(10))) : short(value));
      if (key === "x" && projects) return (place) => projects[place - 1];
      if (key === "weight") return (value) => written(value);
      const [lo, hi] = key.endsWith("x") ? reach.across : reach.up;
      return within(hi - lo || Infinity);
    };
    const line = (row) => made("tr", {}, ...Object.keys(headings).map((key) => made("td", {}, write(key)(row[key]))));
    table.replaceChildren(
      made("thead", {}, made("tr", {}, ...Object.values(headings).map((text) => made("th", { scope: "col" }, text)))),
      made("tbody", {}, ...rows.map(line)),
    );
  };

  const lies = byId("lies");
  byId("unpick").addEventListener("click", () => announce("pick", null));
  whenTold("picked", ({ row, name, kind, facts: figures, values, inTable }) => {
    panel.hidden = row === null;
    if (panel.hidden) return byId("large").querySelector("#lies") && byId("large").close();
    title.textContent = `${kind}: ${short(name)}`;
    facts.replaceChildren(...figures.map(([term, text]) => made("div", {}, made("dt", {}, term), made("dd", {}, text))));
    if (drawn) {
      const [own, size] = rowsAt(row, name), reach = reachOf([drawn.scene], [drawn.frame]);
      const [listed, count] = drawn.scene.corners ? [byProject(own), 3] : [own, size];
      lies.textContent = `${inWords(listed, count)} ${harmInWords(values[drawn.harm.column])}`;
      show({ scene: drawn.scene, frame: drawn.frame, reach, own });
      list(listed, reach);
    }
    if (inTable) panel.scrollIntoView({ block: "nearest" });
  });
}
