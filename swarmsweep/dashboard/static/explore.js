"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const TRACES = Object.keys(data.traces), several = data.datasets.length > 1;
const curves = new Map(); // by data set, as they arrive
const canvases = TRACES.map(() => document.createElement("canvas"));
document.getElementById("curves").prepend(...canvases);
let selected = [], latestRequest = 0;

function addressOf(path, values) {
  return `${path}?${new URLSearchParams({ study: main.dataset.study, ...values })}`;
}

function showCurves() {
  const lines = selected.map((index) => data.lines[index]).filter((line) => curves.has(line.cells[0]));
  lines.sort((a, b) => a.highlighted - b.highlighted);
  const alpha = Math.min(0.9, 6 / Math.sqrt(lines.length + 1));
  TRACES.forEach((name, index) => {
    const relative = several && data.traces[name]; // with a unit, data sets cannot share an axis
    drawCurves(canvases[index], relative ? `${name} ÷ its data set's lowest` : name, lines.flatMap((line) => {
      const { x, traces, lowest } = curves.get(line.cells[0]), y = traces[name][line.config];
      const colour = line.highlighted ? "#0072b2" : "#8a949e";
      return y ? [{ x, y: relative ? y.map((value) => value / lowest[name]) : y, colour, alpha }] : [];
    }));
  });
  const loading = curves.size < data.datasets.length ? ` Loading: ${curves.size} of ${data.datasets.length} data sets.` : "";
  document.getElementById("curves-state").textContent = `Medians over runs against evaluations, for ${lines.length} lines.${loading}`;
}

async function showSelection() {
  const request = ++latestRequest, place = document.getElementById("brushed");
  place.classList.add("stale");
  const page = parsed((await ask(`/selection${location.search}&state=${main.dataset.state}`)).text);
  if (request !== latestRequest) return;
  place.replaceChildren(...(page.querySelector("main") ?? page.body).childNodes);
  place.classList.remove("stale");
}

// In an address, a brush is from.AXIS and to.AXIS, or in.AXIS once for each name.
function brushesIn(query) {
  const brushes = {}, end = (key, open) => (query.get(key) ? Number(query.get(key).replace(/^none$/, "Infinity")) : open);
  for (const key of query.keys()) {
    const [, kind, axis] = key.match(/^(from|to|in)\.(.+)/) ?? [];
    if (kind === "in") brushes[axis] = { names: query.getAll(key) };
    else if (kind) brushes[axis] = { low: end(`from.${axis}`, -Infinity), high: end(`to.${axis}`, Infinity) };
  }
  return brushes;
}

function queryWith(brushes) {
  const query = new URLSearchParams([...new URLSearchParams(location.search)].filter(([key]) => !/^(from|to|in)\./.test(key)));
  query.set("study", main.dataset.study);
  for (const [axis, { names, low, high }] of Object.entries(brushes)) {
    for (const name of names ?? []) query.append(`in.${axis}`, name);
    if (low > -Infinity) query.set(`from.${axis}`, low === Infinity ? "none" : low);
    if (high < Infinity) query.set(`to.${axis}`, high);
  }
  return query;
}

parallelPlot(document.getElementById("parallel"), data, {
  brushes: brushesIn(new URLSearchParams(location.search)),
  link: (line) => addressOf("/configuration", { dataset: line.cells[0], config: line.config }),
  onSelect(indices, brushes, settled) {
    selected = indices;
    if (!settled) return;
    history.replaceState(null, "", `?${queryWith(brushes)}`);
    showSelection();
    showCurves();
  },
});

(async () => {
  for (const dataset of data.datasets) {
    const { ok, text } = await ask(addressOf("/curves", { dataset, state: main.dataset.state }));
    if (!ok) return void (document.getElementById("curves-state").textContent = parsed(text).querySelector("main p").textContent);
    curves.set(dataset, JSON.parse(text));
    showCurves();
  }
})();
