// Pictures that are dropped, pasted or picked. They live in this tab's memory and nowhere else.

import { address, go } from "./route.js";

const files = new Map();

export const uploadedFile = (key) => files.get(key);

function searchBy(file) {
  if (!file) return;
  // Random, so that an address from before a reload cannot mean a later file.
  const [key] = crypto.getRandomValues(new Uint32Array(1));
  files.set(key.toString(36), file);
  go(address("search", { upload: key.toString(36) }));
}

export function acceptUploads() {
  const [input, pick, veil] = ["file", "pick", "drop"].map((id) => document.getElementById(id));
  pick.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    searchBy(input.files[0]);
    input.value = "";
  });
  addEventListener("paste", (event) => searchBy(event.clipboardData.files[0]));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    veil.hidden = false;
  });
  addEventListener("dragleave", (event) => {
    if (!event.relatedTarget) veil.hidden = true;
  });
  addEventListener("drop", (event) => {
    veil.hidden = true;
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    searchBy(event.dataTransfer.files[0]);
  });
}
