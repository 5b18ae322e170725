// Loaded into every measured page before its own scripts.

// The reading screen marks the frame in which it draws a case. The observer runs after that frame.
window.shownAt = [];
new PerformanceObserver((entries) => {
  if (entries.getEntriesByName("case-shown").length) window.shownAt.push(performance.now());
}).observe({ type: "mark" });

window.fetchedAt = 0;
window.fetched = [];
window.receipts = [];
new PerformanceObserver((entries) => {
  window.fetchedAt = performance.now();
  for (const { name, duration } of entries.getEntries()) {
    window.fetched.push(name);
    if (name.endsWith("/submissions/")) window.receipts.push(duration);
  }
}).observe({ type: "resource" });

addEventListener("keydown", (event) => (window.pressedAt = event.timeStamp), true);

// One key press before each frame. The time runs from the frame's start until the browser has
// finished its script, layout, painting and the canvas's own drawing.
window.timeFrames = async (keys) => {
  const times = [];
  const { port1, port2 } = new MessageChannel();
  const began = performance.now();
  for (const key of keys) {
    let start;
    const painted = new Promise((resolve) => (port1.onmessage = resolve));
    requestAnimationFrame(() => {
      start = performance.now();
      port2.postMessage(null);
    });
    dispatchEvent(new KeyboardEvent("keydown", { key }));
    await painted;
    times.push(performance.now() - start);
  }
  return { times, rate: (1000 * keys.length) / (performance.now() - began) };
};
