// Turns a built page's exercise cells into ones that the reader can answer.

import * as answers from "./answers.js";
import { inNotebook, inPage } from "./exercise.js";
import { modelPanel } from "./model.js";
import { putAnswersInDownloads } from "./notebook.js";
import { chapter, document, html, say } from "./page.js";
import { ofBook, ofChapter } from "./progress.js";

const cellOf = (id) => document.getElementById(`cell-${id}`);
for (const exercise of chapter.exercises) {
  const [stub, check] = [exercise.cell, exercise.checkCell].map(cellOf);
  stub.before(exercise.needsKeras ? inNotebook() : inPage(exercise));
  if (!exercise.needsKeras) [stub, check].forEach((cell) => cell?.classList.add("tfx-replaced"));
}
putAnswersInDownloads();

const namesOf = (keep) => chapter.exercises.filter(keep).map(({ name }) => name);
const names = namesOf((exercise) => !exercise.needsKeras);
const top = document.querySelector(".tfx-buttons");
if (chapter.contents) top.after(...ofBook(chapter.contents));
else if (names.length) top.after(...ofChapter(names));

const parts = namesOf((exercise) => exercise.isPart);
if (parts.length) {
  const last = document.querySelector(`.tfx-exercise[data-name="${parts.at(-1)}"]`);
  last.closest("section").after(modelPanel());
}

const warning = html("p", { class: "tfx-warning tfx-screen", role: "alert" });
document.body.append(warning);
answers.onChange(() => warning.textContent = answers.allSaved() ? "" : say("notSaved"));
