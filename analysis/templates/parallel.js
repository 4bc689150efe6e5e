"use strict";

// Parallel coordinates that can be brushed, with a linked table. `data` comes from parallel.for_browser.
// options.brushes: the ranges to start with, by axis name. options.link(line): a row's address.
// options.onSelect(indices, brushes, settled) hears of every change; settled is false during a drag.
function parallelPlot(root, data, options = {}) {
  const MAX_ROWS = 200, TOP = 34, BOTTOM = 12, LEFT = 130, RIGHT = 60, MIN_TICK_GAP = 13;
  const brushes = { ...options.brushes };

  function add(parent, tag, attributes = {}, text = "") {
    const inSvg = tag === "svg" || parent instanceof SVGElement;
    const child = inSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
    child.textContent = text;
    return parent.appendChild(child);
  }

  const plot = add(root, "div", { class: "plot" });
  const canvas = add(plot, "canvas"), svg = add(plot, "svg");
  const status = add(root, "p", { class: "quiet count" });
  const table = add(add(root, "div", { class: "scroll" }), "table");
  const header = add(add(table, "thead"), "tr"), body = add(table, "tbody");
  for (const name of data.columns) add(header, "th", {}, name);

  let width, height, boxes;
  const x = (axis) => LEFT + (axis * (width - LEFT - RIGHT)) / Math.max(1, data.axes.length - 1);
  const y = (place) => TOP + (1 - place) * (height - TOP - BOTTOM);
  const placeOf = (event) => {
    const place = 1 - (event.clientY - svg.getBoundingClientRect().top - TOP) / (height - TOP - BOTTOM);
    return Number(Math.min(1, Math.max(0, place)).toFixed(3));
  };
  const isSelected = (line) => data.axes.every(({ name }, axis) => {
    const range = brushes[name], at = line.at[axis];
    return !range || (at !== null && range[0] <= at && at <= range[1]);
  });

  function stroke(lines, colour, alpha, lineWidth, dashes = []) {
    const pen = canvas.getContext("2d");
    Object.assign(pen, { strokeStyle: colour, globalAlpha: alpha, lineWidth });
    pen.setLineDash(dashes);
    for (const line of lines) {
      pen.beginPath();
      line.at.forEach((at, axis) => at !== null && pen.lineTo(x(axis), y(at)));
      pen.stroke();
    }
  }

  function update(settled) {
    const indices = data.lines.flatMap((line, index) => (isSelected(line) ? [index] : []));
    const selected = indices.map((index) => data.lines[index]);
    const faint = Math.min(0.9, 9 / Math.sqrt(selected.length + 1));
    canvas.getContext("2d").clearRect(0, 0, width, height);
    stroke(data.lines.filter((line) => !isSelected(line)), "#eceff2", 0.7, 1);
    stroke(selected.filter((line) => !line.highlighted), "#8a949e", faint, 1);
    stroke(selected.filter((line) => line.highlighted), "#0072b2", Math.min(1, 1.5 * faint), 1.3);
    stroke(selected.filter((line) => line.extreme), "#000000", 1, 1.4, [5, 3]);
    data.axes.forEach(({ name }, axis) => {
      const [low, high] = brushes[name] ?? [0, 0];
      boxes[axis].setAttribute("y", y(high));
      boxes[axis].setAttribute("height", y(low) - y(high));
    });

    const listed = selected.length > MAX_ROWS ? `; the best ${MAX_ROWS} are listed` : "";
    status.textContent = `${selected.length} of ${data.lines.length} selected${listed}. ` +
      "Drag along an axis to filter; click the axis to clear it.";
    body.replaceChildren();
    for (const line of selected.sort((a, b) => (a.place ?? Infinity) - (b.place ?? Infinity)).slice(0, MAX_ROWS)) {
      const row = add(body, "tr");
      line.cells.forEach((text, column) => {
        if (column === 0 && options.link) add(add(row, "td"), "a", { href: options.link(line) }, text);
        else add(row, "td", {}, text);
      });
    }
    options.onSelect?.(indices, brushes, settled);
  }

  function startBrush(event, name) {
    const grip = event.target, from = placeOf(event);
    const follow = (later, settled) => {
      const to = placeOf(later);
      if (Math.abs(to - from) < 0.005) delete brushes[name];
      else brushes[name] = [Math.min(from, to), Math.max(from, to)];
      update(settled);
    };
    grip.setPointerCapture(event.pointerId);
    grip.onpointermove = (later) => follow(later, false);
    grip.onpointerup = (later) => {
      grip.onpointermove = grip.onpointerup = null;
      follow(later, true);
    };
  }

  function layOut() {
    ({ width, height } = plot.getBoundingClientRect());
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    canvas.getContext("2d").scale(devicePixelRatio, devicePixelRatio);
    svg.replaceChildren();
    boxes = data.axes.map(({ name, label, ticks }, axis) => {
      add(svg, "line", { x1: x(axis), x2: x(axis), y1: y(0), y2: y(1), stroke: "black" });
      add(svg, "text", { x: x(axis), y: 16, class: "name", "text-anchor": "middle" }, label);
      let last = Infinity;
      for (const [place, text] of ticks) {
        if (last - y(place) < MIN_TICK_GAP) continue;
        add(svg, "text", { x: x(axis) - 6, y: (last = y(place)) + 4, "text-anchor": "end" }, text);
      }
      const grip = { x: x(axis) - 16, y: TOP - 10, width: 32, height: height - TOP + 10, class: "grip", "data-axis": name };
      add(svg, "rect", grip).onpointerdown = (event) => startBrush(event, name);
      return add(svg, "rect", { x: x(axis) - 8, width: 16, class: "brush" });
    });
    update(true);
  }

  new ResizeObserver(layOut).observe(plot);
}
