// Runs in a viewer's frame, which keeps the keys once it is clicked: hands a clicker's to the deck.
addEventListener("keydown", (event) => {
  if (!["PageUp", "PageDown"].includes(event.key)) return;
  event.preventDefault();
  globalThis.parent.postMessage({ tfxKey: event.key }, "*");
});
