"use strict";

// Lines on log-log axes. Each is { x, y, colour, alpha }, and a null in y leaves a gap.
function drawCurves(canvas, title, lines) {
  const { width, height } = canvas.getBoundingClientRect(), LEFT = 46, RIGHT = 14, TOP = 22, BOTTOM = 20;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "600 13px system-ui, sans-serif", fillStyle: "#1c2530" });
  pen.fillText(title, LEFT, 13);
  pen.font = "11px system-ui, sans-serif";

  function scale(key, from, to) {
    let low = Infinity, high = -Infinity;
    for (const line of lines) for (const value of line[key]) if (value > 0) [low, high] = [Math.min(low, value), Math.max(high, value)];
    [low, high] = [Math.log10(low) - 0.02, Math.log10(high) + 0.02];
    const ticks = [], step = Math.ceil((high - low) / 5), digits = high - low < 1.6 ? [1, 2, 5] : [1];
    for (let power = Math.floor(low); power <= high; power += step) ticks.push(...digits.map((digit) => Number(`${digit}e${power}`)));
    const place = (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from);
    return { place, ticks: ticks.filter((tick) => low <= Math.log10(tick) && Math.log10(tick) <= high) };
  }

  const x = scale("x", LEFT, width - RIGHT), y = scale("y", height - BOTTOM, TOP);
  const label = (value) => (value >= 1e5 || value < 1e-3 ? value.toExponential(0).replace("+", "") : String(value));
  pen.strokeStyle = "#aab3bc";
  pen.strokeRect(LEFT, TOP, width - LEFT - RIGHT, height - TOP - BOTTOM);
  pen.textAlign = "center";
  for (const tick of x.ticks) pen.fillText(label(tick), x.place(tick), height - 5);
  pen.textAlign = "right";
  for (const tick of y.ticks) pen.fillText(label(tick), LEFT - 5, y.place(tick) + 4);
  for (const line of lines) {
    Object.assign(pen, { strokeStyle: line.colour, globalAlpha: line.alpha });
    pen.beginPath();
    line.y.forEach((value, index) => value > 0 && pen.lineTo(x.place(line.x[index]), y.place(value)));
    pen.stroke();
  }
}
