/** Puts every mutant of a file into its source at once, each behind a switch, so that one process can try them all. */

export interface Mutant {
  readonly file: string;
  readonly line: number;
  /** Such as `pods.length > 0 -> true`. */
  readonly change: string;
}

/** Of an ESTree. */
export interface SyntaxNode {
  readonly type: string;
  readonly start: number;
  readonly end: number;
  readonly operator?: string;
  readonly [child: string]: unknown;
}

type Replacement = readonly [node: SyntaxNode, value: string];

const COMPARISONS = ['===', '!==', '==', '!=', '<', '<=', '>', '>='];
/** A constant after `??` stands for an absent field, and is no decision. */
const CONSTANT = /^([\d'[{-]|([A-Z_]+|false|undefined)$)/;

/** A condition is made true, and false. An operand is made to have no effect. */
function replacementsIn(node: SyntaxNode, parent: SyntaxNode | undefined, source: string): Replacement[] {
  const { test, left, right } = node as unknown as Record<'test' | 'left' | 'right', SyntaxNode>;
  const bothWays = (condition: SyntaxNode): Replacement[] => ['true', 'false'].map((value) => [condition, value]);
  if (node.type === 'IfStatement' || node.type === 'ConditionalExpression') return bothWays(test);
  if (node.operator === '??') {
    return CONSTANT.test(source.slice(right.start, right.end)) ? [] : [[right, 'undefined']];
  }
  if (node.type === 'LogicalExpression') {
    const operands = [left, right].filter(({ operator }) => operator !== node.operator);
    return operands.map((operand) => [operand, String(node.operator === '&&')]);
  }
  const isMutatedAlready = parent?.type === 'LogicalExpression' || parent?.test === node;
  return COMPARISONS.includes(node.operator ?? '') && !isMutatedAlready ? bothWays(node) : [];
}

function replacementsUnder(node: SyntaxNode, parent: SyntaxNode | undefined, source: string): Replacement[] {
  const children = Object.values(node)
    .flat()
    .filter((child): child is SyntaxNode => typeof (child as SyntaxNode | null)?.type === 'string');
  return [
    ...replacementsIn(node, parent, source),
    ...children.flatMap((child) => replacementsUnder(child, node, source)),
  ];
}

/** The result adds its mutants to the global `mutants`, and asks the global `isMutantOn` wherever it reaches one. */
export function instrument(file: string, source: string, program: SyntaxNode): string {
  const mutants: Mutant[] = [];
  const inserts = new Map<number, string>();
  for (const [{ start, end }, value] of replacementsUnder(program, undefined, source)) {
    inserts.set(start, `${inserts.get(start) ?? ''}(isMutantOn(ownMutants[${mutants.length}]) ? ${value} : (`);
    inserts.set(end, `))${inserts.get(end) ?? ''}`);
    const change = `${source.slice(start, end).replace(/\s+/g, ' ')} -> ${value}`;
    mutants.push({ file, line: source.slice(0, start).split('\n').length, change });
  }
  const body = source.split('').map((character, index) => (inserts.get(index) ?? '') + character);
  return `const ownMutants = ${JSON.stringify(mutants)}; mutants.push(...ownMutants); ${body.join('')}`;
}
