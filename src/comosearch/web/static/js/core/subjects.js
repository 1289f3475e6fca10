// A picture to search by or to look at, whether it is indexed or uploaded.

import { ApiError, get, pixelsOf, upload } from "./api.js";
import { counted, fileSize } from "./format.js";
import { address, filters, go } from "./route.js";
import { ask, complain, read, say, state, update } from "./store.js";

const SIDE = 1600;
const KEPT_UPLOADS = 8;

/** @type {(picture: Picture) => Subject} */
export function indexed(picture) {
  const { id, digest } = picture;
  const own = { digest, frame: picture.frame || null };
  return {
    key: `${id} ${digest} ${picture.frame}`,
    facts: picture,
    indexed: picture,
    large: pixelsOf(picture, SIDE),
    full: Math.max(picture.width, picture.height) > SIDE / 4 ? pixelsOf(picture) : undefined,
    ask: (route, query) =>
      route === "search"
        ? get(route, { id, ...own, ...query })
        : get(`images/${id}/${route}`, { ...own, ...query }),
  };
}

/** @type {(id: string | number, frame?: string | number) => Answer<Picture & {labels: Label[]}>} */
export const pictureWith = (id, frame) =>
  read(`images/${encodeURIComponent(id)}`, { frame: frame || null });

/** @type {(key: string) => Answer<Subject>} */
export function uploaded(key) {
  const file = state.uploads.get(key);
  if (!file) {
    const error = new ApiError(410, "Uploads are not kept, so a reload forgets them.");
    return { error, isFresh: true };
  }
  return ask(`preview ${key}`, () => preview(key, file), { lasts: true });
}

/** @type {(key: string, original: File) => Promise<Subject>} */
async function preview(key, original) {
  const { name, size } = original;
  const limit = (await get("info")).max_upload_bytes;
  if (size > limit) {
    throw new ApiError(413, `It has ${fileSize(size)}, and the limit is ${fileSize(limit)}.`);
  }
  // A copy in memory goes on working after the file has been moved or changed.
  const bytes = await original.arrayBuffer().catch(() => {
    throw new ApiError(410, `${name} cannot be read. It may have been moved, or be a folder.`);
  });
  const file = new File([bytes], name);
  const { url, width, height } = await upload("preview", file, { size: SIDE });
  state.uploads.set(key, file);
  const facts = { name, size, width, height };
  return { key, facts, large: url, ask: (route, query) => upload(route, file, query) };
}

/** Search by the first of the files that were dropped, pasted or picked. */
export function searchByFiles(/** @type {File[]} */ files) {
  const [file, ...others] = files;
  if (!file) return;
  // Random, so that an address from before a reload cannot mean a later file.
  const key = crypto.getRandomValues(new Uint32Array(1))[0].toString(36);
  state.uploads = new Map([...[...state.uploads].slice(1 - KEPT_UPLOADS), [key, file]]);
  go(address("search", { upload: key, ...filters() }));
  if (others.length) {
    const rest = counted(others.length, "other file was", "other files were");
    say({ text: `A search takes one picture. This is for ${file.name}; ${rest} left out.` });
  }
}

export function acceptUploads() {
  addEventListener("paste", (event) => searchByFiles([...(event.clipboardData?.files ?? [])]));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    if (!state.isDropping) update({ isDropping: true });
  });
  addEventListener("dragleave", (event) => event.relatedTarget || update({ isDropping: false }));
  addEventListener("drop", (event) => {
    update({ isDropping: false });
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
      const message = "That is a folder. Drop one picture to search, or add it under Folders.";
      complain({ message });
    } else searchByFiles([...event.dataTransfer.files]);
  });
}
