"use strict";

const REFRESH_MS = 1500, PATIENCE_MS = 6000;
const NO_ANSWER = "The dashboard's server does not answer, so what you see may be out of date. This page keeps trying.";
const main = document.querySelector("main"), waiting = new Set(); // the requests that have failed and not yet succeeded

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const parsed = (text) => new DOMParser().parseFromString(text, "text/html");

// The answer, however many tries it takes. A banner stands while any request is failing.
async function ask(address, retryOn = [500, 502, 503, 504]) {
  const request = {}, banner = document.getElementById("offline");
  for (let patience = PATIENCE_MS; ; patience = Math.min(10 * PATIENCE_MS, 2 * patience)) {
    let reason = NO_ANSWER;
    try {
      const response = await fetch(address, { signal: AbortSignal.timeout(patience) }), text = await response.text();
      if (!retryOn.includes(response.status)) {
        waiting.delete(request);
        banner.hidden = !waiting.size;
        return { ok: response.ok, text };
      }
      if (response.status === 503) reason = "The database is away, so what you see may be out of date. This page keeps trying.";
    } catch {
      // no answer in time, or no connection
    }
    waiting.add(request);
    Object.assign(banner, { textContent: reason, hidden: false });
    await pause(REFRESH_MS);
  }
}

// Changes only what differs, so that the reader's selection, focus and scrolling stay.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (!old.attributes) return void (old.nodeValue = fresh.nodeValue);
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const olds = [...old.childNodes], news = [...fresh.childNodes];
  news.forEach((child, index) => (olds[index] ? morph(olds[index], child) : old.append(child)));
  for (const child of olds.slice(news.length)) child.remove();
}

// A live page takes in its new content. A page that was only waiting loads anew, since the real one has scripts.
async function refresh() {
  const page = parsed((await ask(location.href, [500, 502, 504])).text), fresh = page.querySelector("main");
  if (!fresh?.dataset.refresh) return location.reload();
  document.title = page.title;
  morph(main, fresh);
}

// A page of results keeps to one state of its study, and says when there is a newer one.
async function checkState() {
  const { ok, text } = await ask(`/state?${new URLSearchParams({ study: main.dataset.study })}`);
  const now = ok ? JSON.parse(text) : {}, notice = document.getElementById("changed");
  notice.hidden = now.state === main.dataset.state;
  notice.querySelector("span").textContent = ok ? `It now has ${now.done} of ${now.total} runs.` : "It cannot be read now.";
}

(async () => {
  const task = main.dataset.refresh ? refresh : main.dataset.state ? checkState : null;
  for (let took = 0; task; ) {
    await pause(Math.max(REFRESH_MS, 10 * Math.min(took, 1000)));
    const began = performance.now();
    if (!document.hidden) await task();
    took = performance.now() - began;
  }
})();

document.addEventListener("change", (event) => event.target.closest("[data-submit-on-change]")?.requestSubmit());
document.addEventListener("submit", (event) => {
  if (!event.target.hasAttribute("data-keeps-query")) return;
  event.preventDefault();
  const query = new URLSearchParams(location.search);
  for (const [name, value] of new FormData(event.target)) query.set(name, value);
  location.assign(`?${query}`);
});
// After Back, a browser would show the choice that led away from this page.
addEventListener("pageshow", () => document.querySelectorAll("[data-submit-on-change]").forEach((form) => form.reset()));
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
});
