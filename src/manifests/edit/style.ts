/** How a document is laid out, so that new lines look like its own. */
import type { Collection, Entry, MapNode, SourceDocument, SyntaxNode } from '../../workload/yaml/tree.ts';
import { columnOf, indentBefore } from './text.ts';

export interface BlockStyle {
  /** Columns from a key to the keys under it. */
  readonly mapIndent: number;
  /** Columns from a key to the dashes under it. */
  readonly listIndent: number;
  /** Columns from a dash to its item. */
  readonly itemIndent: number;
}

export interface Style extends BlockStyle {
  /** One level inside braces or brackets that span lines. */
  readonly flowIndent: string;
  /** False in minified JSON. */
  readonly spaced: boolean;
}

export const DEFAULT_STYLE: Style = { mapIndent: 2, listIndent: 2, itemIndent: 2, flowIndent: '  ', spaced: true };

/** For each measure, the document's most common value. */
export function detectStyle({ root, text, format }: SourceDocument): Style {
  const seen = indentsIn(root, text);
  const mapIndent = mostCommon(seen.map) ?? DEFAULT_STYLE.mapIndent;
  return {
    mapIndent,
    listIndent: mostCommon(seen.list) ?? mapIndent,
    itemIndent: mostCommon(seen.item) ?? DEFAULT_STYLE.itemIndent,
    flowIndent: mostCommon(seen.flow) ?? ' '.repeat(mapIndent),
    spaced: format === 'yaml' || /"\s*:\s/.test(text.slice(0, 200)),
  };
}

/** Where the keys or dashes of a block collection stand. A key's own anchor or tag comes before its `keyStart`. */
export function blockColumn(text: string, node: Collection): number {
  const column = columnOf(text, node.start);
  if (node.type === 'list') return column;
  return /^(?: |- )*/.exec(text.slice(node.start - column, node.start))?.[0].length ?? column;
}

/** Every indentation that the document has, by what it indents. */
function indentsIn(root: SyntaxNode, text: string) {
  const seen = { map: [] as number[], list: [] as number[], item: [] as number[], flow: [] as string[] };

  function visit(node: SyntaxNode): void {
    if (node.type === 'map') {
      for (const entry of node.entries) {
        if (node.flow) measureFlow(entry);
        else measureBlock(node, entry.node);
        visit(entry.node);
      }
    } else if (node.type === 'list') {
      const [first] = node.items;
      if (!node.flow && first?.type === 'map' && /^- +$/.test(text.slice(node.start, first.start))) {
        seen.item.push(first.start - node.start);
      }
      for (const item of node.items) visit(item);
    }
  }

  function measureBlock(parent: MapNode, child: SyntaxNode): void {
    if ((child.type !== 'map' && child.type !== 'list') || child.flow) return;
    const indent = blockColumn(text, child) - blockColumn(text, parent);
    if (child.type === 'list' && indent >= 0) seen.list.push(indent);
    else if (indent > 0) seen.map.push(indent);
  }

  function measureFlow({ keyStart, node }: Entry): void {
    const first = node.type === 'map' ? node.entries[0] : undefined;
    const outer = indentBefore(text, keyStart);
    const inner = first && indentBefore(text, first.keyStart);
    if (outer !== undefined && inner?.startsWith(outer)) seen.flow.push(inner.slice(outer.length));
  }

  visit(root);
  return seen;
}

function mostCommon<T>(values: readonly T[]): T | undefined {
  const counts = new Map<T, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort(([, left], [, right]) => right - left)[0]?.[0];
}
