// A mask, worked on as run lengths: its cost follows its outline, not the size of the photo.

/**
 * One of the server's answers.
 * @typedef {object} Instance
 * @property {number} score
 * @property {number[]} box_xyxy
 * @property {number} mask_area
 * @property {{size: number[], counts: number[]}} mask_rle
 */

export class Mask {
  /** @param {Instance} instance */
  constructor({ score, box_xyxy, mask_area, mask_rle }) {
    this.score = score;
    this.box = box_xyxy;
    this.area = mask_area;
    this.rle = mask_rle;
    this.height = mask_rle.size[0];
    this.width = mask_rle.size[1];
    const edges = this.edges();
    /** SVG path data, to be filled by the even-odd rule. */
    this.outline = trace(edges);
    /** A place for a label, which is on the mask even if that is a ring. */
    this.anchor = anchorOf(edges, this.box);
  }

  /** For each column, the rows at which the mask starts and stops. */
  edges() {
    const { width, height } = this;
    /** @type {number[][]} */
    const columns = Array.from({ length: width }, () => []);
    let position = 0;
    this.rle.counts.forEach((count, index) => {
      const end = position + count;
      while (index % 2 === 1 && position < end) {
        const x = Math.floor(position / height);
        const stop = Math.min(end, (x + 1) * height);
        columns[x].push(position - x * height, stop - x * height);
        position = stop;
      }
      position = end;
    });
    return columns;
  }

  /** Yields each row, 255 inside and 0 outside, in one array that the next overwrites. */
  *rows() {
    /** @type {number[][]} */
    const flips = Array.from({ length: this.height + 1 }, () => []);
    this.edges().forEach((column, x) => column.forEach((y) => flips[y].push(x)));
    const row = new Uint8Array(this.width);
    for (let y = 0; y < this.height; ++y) {
      for (const x of flips[y]) row[x] ^= 255;
      yield row;
    }
  }
}

/**
 * Joins the columns' edges into rings. Edge `i` has the ends `2i` (left) and `2i + 1` (right). The
 * ends that lie between two columns, taken from the top, are joined in pairs.
 * @param {number[][]} columns
 */
function trace(columns) {
  const ys = columns.flat();
  const xs = columns.flatMap((column, x) => column.map(() => x));
  const partners = new Int32Array(2 * ys.length);
  /** @type {number[]} */
  let rightEnds = [];
  let next = 0;
  for (const column of [...columns, []]) {
    const leftEnds = column.map(() => 2 * next++);
    const ends = [...rightEnds, ...leftEnds].sort((a, b) => ys[a >> 1] - ys[b >> 1]);
    ends.forEach((end, place) => (partners[end] = ends[place ^ 1]));
    rightEnds = leftEnds.map((end) => end + 1);
  }

  const visited = new Uint8Array(ys.length);
  let path = "";
  for (let first = 0; first < ys.length; ++first) {
    const points = [];
    for (let end = 2 * first; !visited[end >> 1]; end = partners[end] ^ 1) {
      visited[end >> 1] = 1;
      const [x, y, nextY] = [xs[end >> 1], ys[end >> 1], ys[partners[end] >> 1]];
      // Every corner is cut by half a pixel, which turns stairs into slopes.
      points.push(x + 0.5, y);
      const [side, half] = [x + (end & 1), Math.sign(nextY - y) / 2];
      if (nextY !== y) points.push(side, y + half);
      if (Math.abs(nextY - y) > 1) points.push(side, nextY - half);
    }
    if (points.length > 0) path += `M${points.join(" ")}Z`;
  }
  return path;
}

/**
 * The middle of a long run, near the middle of the box.
 * @param {number[][]} columns
 * @param {number[]} box
 */
function anchorOf(columns, [left, , right]) {
  let best = { x: 0, y: 0, merit: -1 };
  columns.forEach((column, x) => {
    for (let i = 0; i < column.length; i += 2) {
      const merit = (column[i + 1] - column[i]) * Math.min(x + 1 - left, right - x);
      if (merit > best.merit) best = { x, y: (column[i] + column[i + 1]) / 2, merit };
    }
  });
  return { x: best.x, y: best.y };
}
