// Fills in templates/reading/unsent.html, on pages from which a reader may never reach their cases.

import { element, elements, setText } from "./dom.js";
import { SubmissionStore, namesOf } from "./store.js";

for (const notice of elements("[data-unsent]")) {
  const unsent = new SubmissionStore("outbox", notice.dataset.unsent).all();
  setText(element("span", notice), namesOf(unsent).join(", "));
  notice.hidden = !unsent.length;
}
