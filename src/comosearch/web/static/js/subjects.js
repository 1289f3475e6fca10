// A picture to search by or to look at, whether it is indexed or uploaded.

import { ApiError, get, post } from "./api.js";
import { fileSize } from "./format.js";
import { imageUrl } from "./thumbnails.js";
import { uploadedFile } from "./uploads.js";

const SIDE = 1280;

const previews = new WeakMap(); // So that each new box on an upload does not send it twice.

/** Each subject has `search` and `describe`, and `facts` and `url` to show it by. */
export function indexed(id) {
  const path = `images/${encodeURIComponent(id)}`;
  return {
    facts: () => get(path),
    url: () => imageUrl(encodeURIComponent(id), SIDE),
    search: (options) => get("search", { id, ...options }),
    describe: (region) => get(`${path}/descriptor`, { region }),
  };
}

export async function uploaded(key) {
  const file = uploadedFile(key);
  if (!file) throw new ApiError(410, "Uploads are not kept, so a reload forgets them.");
  if (!previews.has(file)) {
    const limit = (await get("info")).max_upload_bytes;
    if (file.size > limit) {
      throw new ApiError(
        413,
        `It has ${fileSize(file.size)}, and the limit is ${fileSize(limit)}.`,
      );
    }
    previews.set(file, await post("preview", file, { size: SIDE }));
  }
  const { url, width, height } = previews.get(file);
  return {
    facts: async () => ({ name: file.name, size: file.size, width, height, labels: [] }),
    url: async () => url,
    search: (options) => post("search", file, options),
    describe: (region) => post("descriptor", file, { region }),
  };
}
