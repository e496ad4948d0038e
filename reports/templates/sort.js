for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "descending" ? 1 : -1;
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = (a, b) => {
      if (!("number" in a.dataset)) {
        return sign * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
      }
      const [x, y] = [Number(a.dataset.number), Number(b.dataset.number)];
      return isNaN(x) - isNaN(y) || sign * (x - y) || 0; // blanks go last
    };
    const column = heading.cellIndex;
    body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column])));
  });
}
