// Values under the pointer, and a button that fills the window with a figure.
for (const script of document.querySelectorAll(".readings")) {
  const image = script.parentNode.querySelector("img");
  const lines = dataOf(script).map((line) => ({
    ...line,
    axes: line.axes.map(({ name, values }) => {
      const all = unpacked(values), [lo, hi] = values.texts ? [] : extent(all);
      return { name, all, write: values.texts ? String : within(hi - lo || Infinity) };
    }),
  }));
  hoverable(image, () => {
    const box = image.getBoundingClientRect(), shape = image.naturalWidth / image.naturalHeight;
    const width = Math.min(box.width, box.height * shape), height = width / shape;
    const left = box.left + (box.width - width) / 2, top = box.top + (box.height - height) / 2;
    return lines.flatMap((line) =>
      line.left.map((share, k) => ({
        left: left + share * width,
        top: top + line.top[k] * height,
        lines: () => [line.name, ...line.axes.map((axis) => `${axis.name}: ${axis.write(axis.all[k])}`)],
      })),
    );
  });
}

for (const figure of document.querySelectorAll("figure")) {
  const dialog = byId("large"), place = made("div");
  const button = made("button", { type: "button", className: "plain enlarge" }, "Enlarge");
  const show = (text) => {
    button.textContent = text;
    button.focus();
    hideTip();
  };
  const restore = () => {
    place.replaceWith(figure);
    show("Enlarge");
  };
  button.addEventListener("click", () => {
    if (dialog.open) return dialog.close();
    place.style.height = `${figure.offsetHeight}px`;
    figure.replaceWith(place);
    dialog.append(figure);
    dialog.addEventListener("close", restore, { once: true });
    dialog.showModal();
    show("Close");
  });
  figure.append(button);
}
