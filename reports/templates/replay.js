{
  const byId = (id) => document.getElementById(id);
  const { label, scenes, frames } = JSON.parse(byId("frames").textContent);
  const [stage, slider, button] = ["stage", "slider", "play"].map(byId);

  // An axis over all of `values`, so that it stands still during the replay.
  const axis = (values, most = 7) => {
    let lo = values.reduce((a, b) => Math.min(a, b));
    let hi = values.reduce((a, b) => Math.max(a, b));
    const pad = hi - lo > 1e-12 * Math.abs(hi) ? 0.05 * (hi - lo) : 0.05 * Math.abs(hi) || 1;
    [lo, hi] = [lo - pad, hi + pad];
    const power = 10 ** Math.floor(Math.log10((hi - lo) / most));
    const step = power * [1, 2, 5, 10].find((k) => (hi - lo) / (k * power) <= most);
    const first = Math.ceil(lo / step);
    const ticks = [...Array(8).keys()].map((k) => (first + k) * step).filter((tick) => tick <= hi);
    return { ticks, share: (value) => (value - lo) / (hi - lo) };
  };
  const heights = axis([
    ...scenes.flatMap((scene) => [...scene.truth, ...scene.honest]),
    ...frames.flatMap((frame) => [...frame.reports, ...frame.fit]),
  ]);
  const written = (value) => (value || 0).toLocaleString("en", { maximumSignificantDigits: 12 });

  const add = (tag, attributes, text = "") => {
    const element = document.createElementNS(stage.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    stage.append(element);
  };

  const draw = () => {
    const frame = frames[slider.value], scene = scenes[frame.scene], places = axis(scene.x, 5);
    const { width, height } = stage.getBoundingClientRect();
    const left = 26 + 7 * Math.max(...heights.ticks.map((tick) => written(tick).length));
    const right = width - 14, bottom = height - 42;
    const x = (value) => left + places.share(value) * (right - left);
    const y = (value) => bottom - heights.share(value) * (bottom - 6);
    const path = (name, size, parts, more = {}) =>
      add("path", { class: name, "stroke-width": size, d: parts.join(""), ...more });
    const each = (values, shape) =>
      values.map((value, k) => `M${x(scene.x[k])},${y(value)}${shape(k)}`);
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
    if (few) path("stem", 1, each(scene.truth, (k) => `V${y(frame.reports[k])}`));
    path("truth", 2 * r, each(scene.truth, () => "h0"), { opacity: 0.7 });
    path("report", 1.3, each(frame.reports, () => cross));
    if (scene.honest_line) path("honest", 2.5, [...line(scene.honest), "h0"]);
    else path("honest", 2 * r, each(scene.honest, () => "h0"));
    if (scene.fit_line) path("fit", 2.5, [...line(frame.fit), "h0"], { "stroke-dasharray": "7 6" });
    else path("fit", r, each(frame.fit, () => "m0,-1.5l1.5,1.5l-1.5,1.5l-1.5,-1.5z"));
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
