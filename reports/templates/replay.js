{
  const byId = (id) => document.getElementById(id);
  const { label, scenes, frames } = JSON.parse(byId("frames").textContent);
  const [stage, slider, button] = ["stage", "slider", "play"].map(byId);

  // An axis over all of `values`, so that it stands still during the replay.
  const axis = (values, most = 7, span = 0) => {
    let lo = values.reduce((a, b) => Math.min(a, b));
    let hi = values.reduce((a, b) => Math.max(a, b));
    const pad = hi - lo > 1e-12 * Math.abs(hi) ? 0.05 * (hi - lo) : 0.05 * Math.abs(hi) || 1;
    const room = Math.max(pad, (span - (hi - lo)) / 2);
    [lo, hi] = [lo - room, hi + room];
    const power = 10 ** Math.floor(Math.log10((hi - lo) / most));
    const step = power * [1, 2, 5, 10].find((k) => (hi - lo) / (k * power) <= most);
    const first = Math.ceil(lo / step);
    const ticks = [...Array(8).keys()].map((k) => (first + k) * step).filter((tick) => tick <= hi);
    return { ticks, span: hi - lo, share: (value) => (value - lo) / (hi - lo) };
  };
  const levels = [
    ...scenes.flatMap((scene) => [...scene.truth, ...scene.honest]),
    ...frames.flatMap((frame) => [...frame.reports, ...frame.fit]),
  ];
  // Points move sideways too.
  const sideways = [
    ...scenes.flatMap((scene) => (scene.honest_x ? [...scene.x, ...scene.honest_x] : [])),
    ...frames.flatMap((frame) => (frame.fit_x ? [...frame.reports_x, ...frame.fit_x] : [])),
  ];
  const written = (value) => (value || 0).toLocaleString("en", { maximumSignificantDigits: 12 });

  const add = (tag, attributes, text = "") => {
    const element = document.createElementNS(stage.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    stage.append(element);
  };

  const draw = () => {
    const frame = frames[slider.value], scene = scenes[frame.scene];
    let heights = axis(levels), places = axis(scene.honest_x ? sideways : scene.x, 5);
    const { width, height } = stage.getBoundingClientRect();
    const left = 26 + 7 * Math.max(...heights.ticks.map((tick) => written(tick).length));
    const right = width - 14, bottom = height - 42;
    if (scene.plane) { // equal distances must look equal
      const unit = Math.max(places.span / (right - left), heights.span / (bottom - 6));
      places = axis(sideways, 5, unit * (right - left));
      heights = axis(levels, 7, unit * (bottom - 6));
    }
    const x = (value) => left + places.share(value) * (right - left);
    const y = (value) => bottom - heights.share(value) * (bottom - 6);
    const path = (name, size, parts, more = {}) =>
      add("path", { class: name, "stroke-width": size, d: parts.join(""), ...more });
    const each = (values, shape, across = scene.x) =>
      values.map((value, k) => `M${x(across[k])},${y(value)}${shape(k)}`);
    const line = (values) => values.map((v, k) => `${k ? "L" : "M"}${x(scene.along[k])},${y(v)}`);

    stage.replaceChildren();
    path("rule", 1, heights.ticks.map((tick) => `M${left},${y(tick)}H${right}`));
    for (const tick of heights.ticks) {
      add("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, written(tick));
    }
    const middle = { "text-anchor": "middle" };
    for (const tick of places.ticks) {
      if (scene.ranked && tick % 1) continue;
      add("text", { x: x(tick), y: bottom + 16, ...middle }, written(tick));
    }
    add("text", { x: (left + right) / 2, y: height - 8, ...middle }, scene.name);
    add("text", { transform: `translate(12,${bottom / 2}) rotate(-90)`, ...middle }, label);

    const few = scene.x.length <= 60, r = few ? 4 : 2.5;
    const cross = `m${-r},${-r}l${2 * r},${2 * r}m0,${-2 * r}l${-2 * r},${2 * r}`;
    const diamond = "m0,-1.5l1.5,1.5l-1.5,1.5l-1.5,-1.5z";
    const told = frame.reports_x ?? scene.x, big = scene.honest_x ? 6.5 : r;
    if (few) path("stem", 1, each(scene.truth, (k) => `L${x(told[k])},${y(frame.reports[k])}`));
    path("truth", 2 * r, each(scene.truth, () => "h0"), { opacity: 0.7 });
    path("report", 1.3, each(frame.reports, () => cross, told));
    if (scene.honest_line) path("honest", 2.5, [...line(scene.honest), "h0"]);
    else path("honest", 2 * big, each(scene.honest, () => "h0", scene.honest_x));
    if (scene.fit_line) path("fit", 2.5, [...line(frame.fit), "h0"], { "stroke-dasharray": "7 6" });
    else path("fit", big, each(frame.fit, () => diamond, frame.fit_x));
    byId("caption").textContent = `${frame.caption} ${frame.error}.`;
    slider.setAttribute("aria-valuetext", frame.caption);
  };

  let timer = null;
  const stop = () => {
    clearInterval(timer);
    [timer, button.textContent] = [null, "Play"];
  };
  button.addEventListener("click", () => {
    if (timer) return stop();
    if (slider.value === slider.max) slider.value = 0;
    button.textContent = "Pause";
    draw();
    timer = setInterval(() => {
      slider.stepUp();
      draw();
      if (slider.value === slider.max) stop();
    }, Math.min(700, 10000 / frames.length));
  });
  for (const event of ["input", "change"]) {
    slider.addEventListener(event, () => {
      stop();
      draw();
    });
  }
  addEventListener("resize", draw);
  draw();
}
