"use strict";

const REFRESH_MS = 1500;

document.addEventListener("change", (event) => event.target.closest("[data-submit-on-change]")?.requestSubmit());
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
});

// A live page swaps in its new content. A page that was only waiting loads anew, since the real one has scripts.
async function refresh() {
  const main = document.querySelector("main");
  if (!main.dataset.refresh) return;
  const began = performance.now();
  try {
    if (!document.hidden) {
      const text = await (await fetch(location.href)).text();
      const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("main");
      if (!fresh.dataset.refresh) return location.reload();
      if (fresh.outerHTML !== main.outerHTML) main.replaceWith(fresh);
      document.getElementById("offline").hidden = true;
    }
  } catch {
    document.getElementById("offline").hidden = false;
  }
  setTimeout(refresh, Math.max(REFRESH_MS, 5 * (performance.now() - began)));
}

setTimeout(refresh, REFRESH_MS);
