// Two files of one picture in one frame, so that they can be flipped and zoomed together.

import { h } from "../core/dom.js";
import { indexed } from "../core/subjects.js";
import { pixels } from "./pixels.js";
import { layers, stage } from "./stage.js";

const CORNERS = [-0.5, 0.5].flatMap((x) => [-0.5, 0.5].map((y) => [x, y]));
const SAME_FRAME = [
  [1, 0, 0],
  [0, 1, 0],
];

/**
 * A stage for the keeper and one for the file. `marks` is the address of a picture to lay on both.
 * @type {(keeper: Duplicate, file: Duplicate, marks: string | false) => VirtualNode[]}
 */
export function alignedStages(keeper, file, marks) {
  const { placement } = file;
  const subjects = [keeper, file].map(indexed);
  if (!placement) return subjects.map((subject) => stage(subject, layers(subject)));
  // The frame holds both pictures whole. It is measured in the keeper's sides, from its centre.
  const [across, down] = [0, 1].map((axis) => {
    const [a, b, shift] = placement[axis];
    const ends = [-0.5, 0.5, ...CORNERS.map(([x, y]) => a * x + b * y + shift)];
    const [least, most] = [Math.min(...ends), Math.max(...ends)];
    return { size: most - least, middle: (least + most) / 2 };
  });
  const [width, height] = [keeper.width * across.size, keeper.height * down.size];

  /** @type {(matrix: number[][], content: Child) => VirtualNode} */
  function placed([[a, b, x], [c, d, y]], content) {
    const ratio = width / height;
    const shift = [(x - across.middle) / across.size, (y - down.middle) / down.size];
    const linear = [
      a / across.size,
      c / down.size / ratio,
      (b / across.size) * ratio,
      d / down.size,
    ];
    const transform = `translate(${shift.map((share) => `${100 * share}%`)}) matrix(${linear},0,0)`;
    return h("div", { class: "placed", "--transform": transform }, content);
  }

  return subjects.map((subject, at) =>
    stage({ ...subject, facts: { ...subject.facts, width, height } }, [
      placed(at ? placement : SAME_FRAME, layers(subject)),
      marks && placed(SAME_FRAME, pixels(marks, { class: "marks" })),
    ]),
  );
}
