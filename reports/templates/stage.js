// An axis over `values`, at least `span` long, with at most `most` ticks.
const axisOver = (values, most, span = 0) => {
  let [lo, hi] = extent(values);
  const pad = hi - lo > 1e-12 * Math.abs(hi) ? 0.05 * (hi - lo) : 0.05 * Math.abs(hi) || 1;
  const room = Math.max(pad, (span - (hi - lo)) / 2);
  [lo, hi] = [lo - room, hi + room];
  const power = 10 ** Math.floor(Math.log10((hi - lo) / most));
  const step = power * [1, 2, 5, 10].find((k) => (hi - lo) / (k * power) <= most);
  const first = Math.ceil(lo / step);
  const ticks = [...Array(8).keys()].map((k) => (first + k) * step).filter((tick) => tick <= hi);
  return { ticks, span: hi - lo, share: (value) => (value - lo) / (hi - lo), write: within(hi - lo) };
};

// The least and the greatest of what `scenes` and `frames` draw, upwards and sideways.
const reachOf = (scenes, frames) => ({
  up: extent([...scenes.flatMap((s) => [...s.truth, ...s.honest]), ...frames.flatMap((f) => [...f.reports, ...f.fit])]),
  across: extent([
    ...scenes.flatMap((s) => [...s.x, ...(s.honest_x ?? [])]),
    ...frames.flatMap((f) => [...(f.reports_x ?? []), ...(f.fit_x ?? [])]),
  ]),
});

// A frame's rows, each with where its truth and its report lie.
const rowsOf = (scene, frame) =>
  scene.x.map((x, k) => ({
    owner: scene.owners?.[k],
    x,
    truth: scene.truth[k],
    report_x: frame.reports_x?.[k] ?? x,
    report: frame.reports[k],
    radius: scene.radii?.[k],
  }));

// The three shares of the ballot that lies at a place on the scene's triangle.
const sharesAt = ({ corners, total }, across, up) => {
  const third = up / corners[2][1], second = across / corners[1][0] - third / 2;
  return [1 - second - third, second, third].map((share) => (total * Math.abs(Math.round(1e4 * share))) / 1e4);
};

// Makes `svg` a stage, and returns the function that draws on it: a `frame` of a `scene` within
// `reach`, with rings on what moved since the frame `before`, and the rows `own` in black.
const stageOn = (svg) => {
  let showing = null, points = [];
  const add = (tag, attributes, text = "") => {
    const element = document.createElementNS(svg.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return svg.appendChild(element);
  };

  const draw = () => {
    const box = svg.getBoundingClientRect();
    if (!showing || !box.width) return;
    const { scene, frame, reach, before, own } = showing;
    const zoom = Math.max(1, Math.min(box.height / 400, box.width / 500)); // enlarged, the text grows too
    const width = box.width / zoom, height = box.height / zoom;
    const corners = scene.corners ?? [];
    const levels = [...reach.up, ...corners.flatMap(([, up]) => [1.1 * up, -0.1 * corners[2][1]]), ...own.flatMap((row) => [row.truth, row.report])];
    const sideways = [...reach.across, ...corners.map(([across]) => across), ...own.flatMap((row) => [row.x, row.report_x])];
    let heights = axisOver(levels, 7), places = axisOver(sideways, 5);
    const left = scene.corners ? 14 : 26 + 7 * Math.max(...heights.ticks.map((tick) => heights.write(tick).length));
    const right = width - 14, bottom = height - (scene.corners ? 6 : 42);
    if (scene.plane) { // equal distances must look equal
      const unit = Math.max(places.span / (right - left), heights.span / (bottom - 6));
      places = axisOver(sideways, 5, unit * (right - left));
      heights = axisOver(levels, 7, unit * (bottom - 6));
    }
    const x = (value) => left + places.share(value) * (right - left);
    const y = (value) => bottom - heights.share(value) * (bottom - 6);
    const path = (name, size, parts, more = {}) =>
      add("path", { class: name, "stroke-width": size, d: parts.join(""), ...more });

    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    svg.replaceChildren();
    const middle = { "text-anchor": "middle" };
    if (scene.corners) {
      path("stem", 1, [...corners.map(([across, up], k) => `${k ? "L" : "M"}${x(across)},${y(up)}`), "z"]);
      corners.forEach(([across, up], k) => {
        const place = { x: x(across), y: y(up) + (up ? -16 : 26), "text-anchor": ["start", "end", "middle"][k] };
        add("text", place, short(scene.projects[k], 20));
      });
    } else {
      path("rule", 1, heights.ticks.map((tick) => `M${left},${y(tick)}H${right}`));
      for (const tick of heights.ticks) {
        add("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, heights.write(tick));
      }
      for (const tick of places.ticks.filter((tick) => !(scene.ranked && tick % 1))) {
        add("text", { x: x(tick), y: bottom + 16, ...middle }, places.write(tick));
      }
      const name = add("text", { x: (left + right) / 2, y: height - 8, ...middle }, scene.name);
      const share = (width - 4) / name.getComputedTextLength();
      if (name.getComputedTextLength() > right - left) name.setAttribute("x", width / 2);
      if (share < 1) name.style.fontSize = `${share}em`;
      add("text", { transform: `translate(12,${bottom / 2}) rotate(-90)`, ...middle }, scene.label);
    }

    const rows = rowsOf(scene, frame), few = rows.length <= 60, r = few ? 4 : 2.5;
    const truthAt = (row) => `${x(row.x)},${y(row.truth)}`;
    const reportAt = (row) => `${x(row.report_x)},${y(row.report)}`;
    const stem = (row) => `M${truthAt(row)}L${reportAt(row)}`;
    const cross = (size) => (row) => {
      const s = size * (row.radius ?? 1);
      return `M${reportAt(row)}m${-s},${-s}l${2 * s},${2 * s}m0,${-2 * s}l${-2 * s},${2 * s}`;
    };
    // A dot is the round end of a line, so those of each size need a path of their own.
    const dots = (name, size, some, more) => {
      for (const radius of new Set(some.map((row) => row.radius))) {
        const alike = some.filter((row) => row.radius === radius);
        path(name, size * (radius ?? 1), alike.map((row) => `M${truthAt(row)}h0`), more);
      }
    };
    const faint = own.length ? 0.5 : 1;
    if (few) path("stem", 1, rows.map(stem), { opacity: faint });
    dots("truth", 2 * r, rows, { opacity: 0.7 * faint });
    path("report", 1.3, rows.map(cross(r)), { opacity: faint });

    const honestX = scene.honest_x ?? scene.along, fitX = frame.fit_x ?? scene.along;
    const each = (values, across, shape) => values.map((v, k) => `M${x(across[k])},${y(v)}${shape}`);
    const line = (values) => [...values.map((v, k) => `${k ? "L" : "M"}${x(scene.along[k])},${y(v)}`), "h0"];
    const big = scene.honest_x ? 6.5 : r;
    if (scene.honest_line) path("honest", 2.5, line(scene.honest));
    else path("honest", 2 * big, each(scene.honest, honestX, "h0"));
    if (scene.fit_line) path("fit", 2.5, line(frame.fit), { "stroke-dasharray": "7 6" });
    else path("fit", big, each(frame.fit, fitX, "m0,-1.5l1.5,1.5l-1.5,1.5l-1.5,-1.5z"));

    const ring = `m${-2 * r},0a${2 * r},${2 * r} 0 1 0 ${4 * r},0a${2 * r},${2 * r} 0 1 0 ${-4 * r},0`;
    const moves = (before ? rowsOf(scene, before) : []).map((was, k) => [reportAt(was), reportAt(rows[k])]);
    path("moved", few ? 1.5 : 1, moves.filter(([from, to]) => from !== to).map(([from, to]) => `M${from}L${to}${ring}`));
    const bold = own.length > 40 ? 0.55 : 1;
    path("own", bold, own.map(stem), { opacity: bold ** 2 });
    dots("own", 8 * bold, own);
    path("own", 2 * bold, own.map(cross(4.5 * bold)));

    const pair = (across, up) =>
      scene.corners
        ? sharesAt(scene, across, up).map((share, k) => `${scene.projects[k]} ${written(share, 3)}`).join(", ")
        : (scene.honest_x ? `${places.write(across)}, ` : "") + heights.write(up);
    const place = (across) =>
      !scene.honest_x && (scene.ranked ? scene.projects?.[across - 1] : `${scene.name}: ${places.write(across)}`);
    const point = (across, up, lines, owner) => ({ x: zoom * x(across), y: zoom * y(up), lines, owner });
    const fits = (name, values, across) =>
      values.map((v, k) => point(across[k], v, () => [place(across[k]), `${name}: ${pair(across[k], v)}`]));
    points = [
      ...fits(scene.honest_x ? "honest outcome" : "fit to the truth", scene.honest, honestX),
      ...fits(scene.honest_x ? "outcome" : "fit to the reports", frame.fit, fitX),
      ...[...rows, ...own].flatMap((row) => {
        const lines = () => [
          row.owner === undefined ? `The mean for one ${scene.projects ? "project" : "item"}` : `Agent: ${short(row.owner)}`,
          place(row.x),
          `truth: ${pair(row.x, row.truth)}`,
          `report: ${pair(row.report_x, row.report)}`,
        ];
        return [point(row.x, row.truth, lines, row.owner), point(row.report_x, row.report, lines, row.owner)];
      }),
    ];
  };

  const inWindow = () => {
    const box = svg.getBoundingClientRect();
    return points.map((point) => ({ ...point, left: box.left + point.x, top: box.top + point.y }));
  };
  hoverable(svg, inWindow);
  svg.addEventListener("click", (event) => {
    const owner = nearest(inWindow(), event)?.owner;
    if (owner === undefined) return;
    const { top } = svg.getBoundingClientRect();
    announce("pick", owner);
    scrollBy(0, svg.getBoundingClientRect().top - top); // the agent's panel may have grown above it
  });
  new ResizeObserver(draw).observe(svg);
  return (wanted) => {
    showing = wanted;
    draw();
  };
};
