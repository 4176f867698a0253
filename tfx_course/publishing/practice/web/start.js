// Loads the exercises, or says under each why it cannot be answered here.
{
  const { document, location } = globalThis;
  const explain = (phrase) => {
    const { words } = JSON.parse(document.getElementById("tfx-practice").textContent);
    for (const cell of document.querySelectorAll(".cell.tag_exercise")) {
      const note = { className: "tfx-note tfx-screen", textContent: words[phrase] };
      cell.before(Object.assign(document.createElement("p"), note));
    }
  };
  // A page that was opened from a file may load no module and start no worker.
  if (location.protocol === "file:") explain("serve");
  else import(new URL("main.js", document.currentScript.src)).catch(() => explain("reload"));
}
