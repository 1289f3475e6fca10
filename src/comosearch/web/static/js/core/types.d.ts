// The API's answers, as web/answers.py describes them, and the shapes that the page passes around.

type Point = [number, number];
type Box = [x: number, y: number, width: number, height: number];
type Query = Record<string, string | number | boolean | null | undefined>;

interface VirtualNode {
  tag: string;
  props: Record<string, any>;
  children: Child[];
}
type Child = VirtualNode | string | number | false | null | undefined | Child[];

/** What is known of an upload, or of an indexed file. */
interface Facts {
  name: string;
  width: number;
  height: number;
  size: number;
}

interface Picture extends Facts {
  id: number;
  path: string;
  folder: string;
  digest: string;
  taken: string | null;
  camera: string | null;
  frame: number;
}

interface Label {
  keyword: string;
  confidence: number;
  outlines: Point[][];
}

interface Hit extends Picture {
  score: number;
  confirmed: boolean;
  outline: Point[] | null;
}

interface Duplicate extends Picture {
  relation: "keeper" | "identical" | "copy" | "edit" | "unchecked" | "similar";
  reason: string;
  removable: boolean;
  placement: number[][] | null;
}

interface Folder {
  path: string;
  name: string;
}

interface Folders {
  trail: Folder[];
  folders: (Folder & { images: number })[];
}

interface Problem {
  name: string;
  folder: string;
  reason: string;
}

interface Activity {
  task: string;
  done: number;
  total: number;
}

interface Status {
  version: string;
  images: number;
  preset: string;
  reads_text: boolean;
  folders: (Folder & { in_reach: boolean })[];
  watching: boolean;
  activity: Activity | null;
  trouble: string | null;
  read_only: string | null;
}

/** A `status` of 0 means that no answer came. */
interface Failure {
  status: number;
  message: string;
}

interface Answer<Data> {
  data?: Data;
  error?: Failure;
  /** False while `data` is from before a change, and is being asked for again. */
  isFresh: boolean;
}

interface Descriptor {
  codes: number[];
  colours: string[];
}

/** A picture to search by or to look at, whether it is indexed or uploaded. */
interface Subject {
  /** The same for as long as the pixels are. */
  key: string;
  facts: Facts;
  indexed?: Picture;
  /** Addresses of it at a screen's size, and at full size. */
  large: string;
  full?: string;
  ask(route: "search" | "descriptor", query: Query): Promise<any>;
}

interface Route {
  view: string;
  parameters: Record<string, string | undefined>;
  /** The address without the parameters that only say where in the view one is. */
  base: string;
}

interface View {
  title: string;
  content: Child;
  /** Shown on top of it. */
  dialog?: Child;
  /** False until its items are there to scroll to. */
  isReady?: boolean;
}

interface Toast {
  text: string;
  isTrouble?: boolean;
  undo?: () => void;
}

declare function SwaggerUIBundle(options: object): void;

interface Group {
  key: string;
  files: Duplicate[];
}

interface Cleaning {
  files: number;
  bytes: number;
  plan: string;
  folders: string[];
  left_files: number;
  left: Problem[];
}
