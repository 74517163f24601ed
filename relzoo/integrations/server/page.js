// Text from the user or the server is inserted only as text nodes, never as HTML.
const form = document.querySelector("form");
const statusLine = document.getElementById("status");
const relationList = document.getElementById("relations");

function createElement(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

function renderSentence(record) {
  const characters = Array.from(record.text); // offsets count code points
  const roles = ["subject", "object"];
  const offsets = roles.flatMap((role) => [record[role].start, record[role].end]);
  const boundaries = [...new Set([0, ...offsets, characters.length])].sort((a, b) => a - b);
  const segments = boundaries.slice(1).map((end, index) => {
    const start = boundaries[index];
    const covering = roles.filter((role) => record[role].start <= start && end <= record[role].end);
    return createElement("span", covering.join(" "), characters.slice(start, end).join(""));
  });
  return Object.assign(createElement("p", "", ...segments), { dir: "auto" });
}

function renderRelation(record) {
  const score = createElement("small", "", `${(100 * record.score).toFixed(1)}%`);
  return createElement("li", "", createElement("b", "", record.label), " ", score, renderSentence(record));
}

async function fetchRelations(text) {
  const isTagged = /<\/?e[12]>/.test(text);
  const inputs = isTagged ? text.split("\n").filter((line) => line.trim()) : [text];
  const response = await fetch(isTagged ? "predict" : "extract", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ inputs }),
  });
  if (response.status === 413) throw new Error("The text exceeds the server's size limit.");
  const body = await response.json().catch(() => ({ detail: `The server returned status ${response.status}.` }));
  if (!response.ok) throw new Error(body.detail);
  return body.predictions ?? body.relations;
}

function showStatus(message, className = "") {
  Object.assign(statusLine, { textContent: message, className });
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = form.querySelector("button");
  button.disabled = true;
  relationList.replaceChildren();
  showStatus("Running the model…");
  try {
    const records = await fetchRelations(document.getElementById("text").value);
    for (const record of records) relationList.append(renderRelation(record));
    showStatus(`Results: ${records.length}`);
  } catch (error) {
    showStatus(error.message, "error");
  } finally {
    button.disabled = false;
  }
});
