/** Globs: `*` is any run of characters, `/` included, and `?` is any one. Matching never backtracks. */

export type TextTest = (text: string) => boolean;

function fitsAt(text: string, piece: string, start: number): boolean {
  for (let offset = 0; offset < piece.length; offset++) {
    if (piece[offset] !== text[start + offset] && piece[offset] !== '?') return false;
  }
  return true;
}

function firstFit(text: string, piece: string, from: number): number {
  if (!piece.includes('?')) return text.indexOf(piece, from);
  for (let start = from; start + piece.length <= text.length; start++) {
    if (fitsAt(text, piece, start)) return start;
  }
  return -1;
}

export function compileGlob(glob: string): TextTest {
  const [head = '', ...middle] = glob.split('*');
  const tail = middle.pop();
  if (tail === undefined) return (text) => text.length === head.length && fitsAt(text, head, 0);
  return (text) => {
    const tailStart = text.length - tail.length;
    if (tailStart < head.length || !fitsAt(text, head, 0) || !fitsAt(text, tail, tailStart)) return false;
    // The earliest place for each piece leaves the most room for the rest, so no other place needs trying.
    let position = head.length;
    for (const piece of middle) {
      const start = firstFit(text, piece, position);
      if (start < 0) return false;
      position = start + piece.length;
    }
    return position <= tailStart;
  };
}
