"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const TRACES = Object.keys(data.traces), several = data.datasets.length > 1;
const curves = new Map(); // by data set, as they arrive
const canvases = TRACES.map(() => document.createElement("canvas"));
document.getElementById("curves").prepend(...canvases);
let selected = [], latestRequest = 0;

function addressOf(path, values) {
  return `${path}?${new URLSearchParams({ study: document.querySelector(".controls [name=study]").value, ...values })}`;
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
  document.getElementById("curves-state").textContent = `Medians over seeds against evaluations, for ${lines.length} lines.${loading}`;
}

async function showSelection() {
  const request = ++latestRequest, text = await (await fetch(`/selection${location.search}`)).text();
  const page = new DOMParser().parseFromString(text, "text/html");
  if (request === latestRequest) document.getElementById("selection").replaceChildren(...(page.querySelector("main") ?? page.body).childNodes);
}

const offline = () => (document.getElementById("offline").hidden = false);

parallelPlot(document.getElementById("parallel"), data, {
  brushes: data.brushes,
  link: (line) => addressOf("/configuration", { dataset: line.cells[0], config: line.config }),
  onSelect(indices, brushes, settled) {
    selected = indices;
    if (!settled) return;
    const query = new URLSearchParams(location.search);
    query.set("study", document.querySelector(".controls [name=study]").value);
    query.delete("brush");
    for (const [name, range] of Object.entries(brushes)) query.append("brush", [name, ...range].join(":"));
    history.replaceState(null, "", `?${query}`);
    showSelection().catch(offline);
    showCurves();
  },
});

(async () => {
  for (const dataset of data.datasets) {
    curves.set(dataset, await (await fetch(addressOf("/curves", { dataset }))).json());
    showCurves();
  }
})().catch(() => (document.getElementById("curves-state").textContent = "The curves could not be loaded. Reload the page."));
