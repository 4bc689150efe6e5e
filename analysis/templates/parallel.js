"use strict";

// Parallel coordinates that can be brushed, with a linked table. `data` comes from parallel.for_browser.
// A brush is { low, high } in its axis's own values, or { names } on an axis of names.
// options.brushes: those to start with, by axis name. options.link(line): a row's address.
// options.onSelect(indices, brushes, settled) hears of every change; settled is false during a drag.
function parallelPlot(root, data, options = {}) {
  const MAX_ROWS = 200, TOP = 34, BOTTOM = 12, LEFT = 130, RIGHT = 60, MIN_TICK_GAP = 13, MIN_AXIS_GAP = 90, LETTER = 6.5;
  const brushes = { ...options.brushes };

  function add(parent, tag, attributes = {}, text = "") {
    const inSvg = tag === "svg" || parent instanceof SVGElement;
    const child = inSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
    child.textContent = text;
    return parent.appendChild(child);
  }

  const plot = add(add(root, "div", { class: "pane" }), "div", { class: "plot" });
  plot.style.minWidth = `${LEFT + RIGHT + MIN_AXIS_GAP * (data.axes.length - 1)}px`;
  const canvas = add(plot, "canvas"), svg = add(plot, "svg"), ranges = add(root, "div", { class: "ranges" });
  const status = add(root, "p", { class: "quiet count" });
  const table = add(add(root, "div", { class: "scroll" }), "table");
  const header = add(add(table, "thead"), "tr"), body = add(table, "tbody");
  for (const name of data.columns) add(header, "th", {}, name);

  let width, height, boxes;
  const x = (axis) => LEFT + (axis * (width - LEFT - RIGHT)) / Math.max(1, data.axes.length - 1);
  const y = (place) => TOP + (1 - place) * (height - TOP - BOTTOM);
  const clamp = (place) => Math.min(1, Math.max(0, place));
  const placeOf = (event) => clamp(1 - (event.clientY - svg.getBoundingClientRect().top - TOP) / (height - TOP - BOTTOM));
  const holds = (brush, value) => value !== null &&
    (brush.names ? brush.names.includes(value) : brush.low <= Number(value) && Number(value) <= brush.high);
  const active = (axis) => (Boolean(brushes[axis.name]?.names) === axis.named ? brushes[axis.name] : undefined);
  const isSelected = (line) => data.axes.every((axis, index) => !active(axis) || holds(active(axis), line.values[index]));
  // Each axis's distinct values with their places, from the bottom up.
  const levels = data.axes.map((_, index) => [...new Map(data.lines.map((line) => [line.values[index], line.at[index]]))]
    .filter(([value]) => value !== null).sort((a, b) => a[1] - b[1]));

  function brushBetween(index, from, to) {
    const { ends, log, named } = data.axes[index];
    if (ends) {
      const digits = 3 + Math.max(0, Math.floor(Math.log10(Math.max(...ends.map(Math.abs)) / (ends[1] - ends[0]))));
      const value = (place) => Number((log ? ends[0] * (ends[1] / ends[0]) ** place : ends[0] + place * (ends[1] - ends[0])).toPrecision(digits));
      return { low: from ? value(from) : -Infinity, high: to < 1 ? value(to) : Infinity };
    }
    const values = levels[index].filter(([, place]) => from <= place && place <= to).map(([value]) => value);
    if (!values.length) return undefined;
    return named ? { names: values } : { low: Number(values[0]), high: Number(values.at(-1)) };
  }

  function placesOf(index, brush) {
    const { ends, log } = data.axes[index];
    if (!ends) return levels[index].filter(([value]) => holds(brush, value)).map(([, place]) => [place - 0.025, place + 0.025]);
    const place = (value) => clamp(log ? Math.log(Math.max(0, value) / ends[0]) / Math.log(ends[1] / ends[0]) : (value - ends[0]) / (ends[1] - ends[0]));
    return [[place(brush.low), place(brush.high)]];
  }

  function setBrush(name, brush, settled) {
    if (brush) brushes[name] = brush;
    else delete brushes[name];
    update(settled);
  }

  // For each axis, fields that show its brush and take a typed one. Each gives a function that refreshes it.
  const fields = data.axes.map((axis, index) => {
    const group = add(ranges, "div");
    add(group, "span", {}, axis.label);
    if (axis.named) {
      const list = add(group, "select", { multiple: "", size: Math.min(3, levels[index].length), "aria-label": `${axis.name} levels` });
      for (const [value] of levels[index]) add(list, "option", { value }, value);
      list.onchange = () => {
        const names = [...list.selectedOptions].map((option) => option.value);
        setBrush(axis.name, names.length ? { names } : undefined, true);
      };
      return (brush) => [...list.options].forEach((option) => (option.selected = Boolean(brush?.names.includes(option.value))));
    }
    const [from, to] = ["from", "to"].map((word) => add(group, "input", { placeholder: word, "aria-label": `${axis.name} ${word}`, autocomplete: "off" }));
    from.onchange = to.onchange = () => {
      const [low, high] = [[from, -Infinity], [to, Infinity]].map(([field, open]) => {
        const text = field.value.trim().toLowerCase(), value = !text ? open : text === "none" ? Infinity : Number(text);
        field.setCustomValidity(Number.isNaN(value) ? "Type a number with a decimal point, or none." : "");
        field.reportValidity();
        return value;
      });
      if (!Number.isNaN(low) && !Number.isNaN(high)) setBrush(axis.name, low > -Infinity || high < Infinity ? { low, high } : undefined, true);
    };
    return (brush) => {
      from.value = !brush || brush.low === -Infinity ? "" : brush.low === Infinity ? "none" : brush.low;
      to.value = !brush || brush.high === Infinity ? "" : brush.high;
    };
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
    boxes.replaceChildren();
    data.axes.forEach((axis, index) => {
      fields[index](active(axis));
      for (const [low, high] of active(axis) ? placesOf(index, active(axis)) : []) {
        add(boxes, "rect", { x: x(index) - 8, width: 16, y: y(high), height: Math.max(0, y(low) - y(high)), class: "brush" });
      }
    });

    const listed = selected.length > MAX_ROWS ? `; the ${data.first} ${MAX_ROWS} are listed` : "";
    const idle = Object.keys(brushes).filter((name) => !data.axes.some((axis) => axis.name === name && active(axis)));
    status.textContent = `${selected.length} of ${data.lines.length} selected${listed}. ` +
      "Drag along an axis or type a range; click the axis to clear it." +
      (Object.values(brushes).some(({ low, high }) => low > high) ? " A range starts above its end." : "") +
      (idle.length ? ` The brush on ${idle.join(" and ")} has no axis in this view, and does not apply.` : "");
    body.replaceChildren();
    for (const line of selected.slice(0, MAX_ROWS)) {
      const row = add(body, "tr");
      line.cells.forEach((text, column) => {
        if (column === 0 && options.link) add(add(row, "td"), "a", { href: options.link(line) }, text);
        else add(row, "td", {}, text);
      });
    }
    options.onSelect?.(indices, brushes, settled);
  }

  function startBrush(event, index) {
    const grip = event.target, from = placeOf(event);
    const follow = (later, settled) => {
      const to = placeOf(later), dragged = Math.abs(to - from) >= 0.005;
      setBrush(data.axes[index].name, dragged ? brushBetween(index, Math.min(from, to), Math.max(from, to)) : undefined, settled);
    };
    grip.setPointerCapture(event.pointerId);
    grip.onpointermove = (later) => follow(later, false);
    grip.onpointerup = (later) => {
      grip.onpointermove = grip.onpointerup = null;
      follow(later, true);
    };
  }

  // Long names tend to differ at one end or the other, so the middle goes. The fields below have them whole.
  function shortened(text, pixels) {
    const half = Math.floor((pixels / LETTER - 1) / 2);
    return text.length <= 2 * half + 1 ? text : `${text.slice(0, half)}…${text.slice(-half)}`;
  }

  function layOut() {
    ({ width, height } = plot.getBoundingClientRect());
    if (!width) return; // in a folded section
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    canvas.getContext("2d").scale(devicePixelRatio, devicePixelRatio);
    svg.replaceChildren();
    const gap = x(1) - x(0);
    data.axes.forEach(({ name, label, ticks }, axis) => {
      add(svg, "line", { x1: x(axis), x2: x(axis), y1: y(0), y2: y(1), stroke: "black" });
      add(svg, "text", { x: x(axis), y: 16, class: "name", "text-anchor": "middle" }, shortened(label, 0.85 * gap));
      let last = Infinity;
      for (const [place, text] of ticks) {
        if (last - y(place) < MIN_TICK_GAP) continue;
        add(svg, "text", { x: x(axis) - 10, y: (last = y(place)) + 4, "text-anchor": "end" }, shortened(text, (axis ? gap : LEFT) - 14));
      }
      const grip = { x: x(axis) - 16, y: TOP - 10, width: 32, height: height - TOP + 10, class: "grip", "data-axis": name };
      add(svg, "rect", grip).onpointerdown = (event) => startBrush(event, axis);
    });
    boxes = add(svg, "g");
    update(true);
  }

  new ResizeObserver(layOut).observe(plot);
}
