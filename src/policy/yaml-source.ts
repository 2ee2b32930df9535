/** How a policy file is read: as one YAML 1.2 document, within the limits on size, nesting and aliases. */
import { isScalar, type YAMLError } from 'yaml';
import { lineFinder } from '../workload/file-text.ts';
import { isObject } from '../workload/json.ts';
import { excerpt } from '../workload/wording.ts';
import { type Dialect, SyntaxFault } from '../workload/yaml/dialect.ts';
import { yamlReader } from '../workload/yaml/read.ts';
import { type KeyPath, offsetOf, type ScalarNode } from '../workload/yaml/tree.ts';
import { CHARACTERS_PER_VALUE, MAX_POLICY_BYTES, MAX_POLICY_DEPTH, MAX_POLICY_VALUES } from './policy.ts';
import { formatKey, PolicyError, type PolicyProblem } from './policy-error.ts';

export interface YamlSource {
  /** Null for a file with no content. */
  readonly value: unknown;
  /** Those that leave the rest readable, such as a repeated key. */
  readonly problems: readonly PolicyProblem[];
  /** The line of the key, or of the nearest parent that is written. */
  lineOf(path: KeyPath): number;
}

export const TOO_LARGE = `the file is larger than the limit of ${MAX_POLICY_BYTES / 1024 / 1024} MiB`;

const POLICY_YAML: Dialect = {
  schema: 'core',
  lenient: false,
  mergeBeatsKeysAbove: false,
  limits: {
    nesting: { max: MAX_POLICY_DEPTH, message: `nested deeper than the limit of ${MAX_POLICY_DEPTH} levels` },
    expandedValues: {
      max: MAX_POLICY_VALUES,
      message: `more than the limit of ${MAX_POLICY_VALUES} values, with aliases expanded`,
    },
  },
  weightOf: ({ source }) => Math.floor(source.length / CHARACTERS_PER_VALUE),
  valueOf: ({ value }) => value as ScalarNode['value'],
  keyOf: (key) => (isScalar(key) ? key.source : undefined),
  merges: (_key, { value }) => [value].flat().every(isObject),
  badKey: 'a key must be plain text (is this a template that was not rendered?)',
  secondDocument: 'a second YAML document: a policy file holds one',
  badAlias: (name) => `*${excerpt(name)} is an alias with no anchor before it (a glob that starts with * needs quotes)`,
};

/** Throws a PolicyError when the text cannot be read at all. */
export function readYaml(written: string, fileName: string): YamlSource {
  if (Buffer.byteLength(written) > MAX_POLICY_BYTES)
    throw new PolicyError(fileName, [{ line: 1, key: '', message: TOO_LARGE }]);
  const text = written.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const lineAt = lineFinder(text);
  const problems: PolicyProblem[] = [];
  const note = (path: KeyPath, offset: number, message: string): void => {
    problems.push({ line: lineAt(offset), key: formatKey(path), message });
  };
  const read = yamlReader({
    ...POLICY_YAML,
    onRepeatedKey: (path, offset, earlier) =>
      note(path, offset, `repeats the key at line ${lineAt(earlier)}: keep one`),
  });
  try {
    const root = read(text)?.root;
    return { value: root?.value ?? null, problems, lineOf: (path) => lineAt(root ? offsetOf(root, path) : 0) };
  } catch (fault) {
    if (!(fault instanceof SyntaxFault)) throw fault;
    if (fault.errors.length > 0) throw new PolicyError(fileName, syntaxProblems(fault.errors, text, lineAt));
    note(fault.path, fault.offset, fault.message);
    throw new PolicyError(fileName, problems);
  }
}

const INVISIBLE_CAUSES: readonly (readonly [RegExp, string])[] = [
  [/^ *\t\s*[^\s#]/, 'a tab indents this line: use spaces'],
  [/^[^#]*\u00a0/, 'this line has a no-break space (U+00A0), as text copied from a web page may: use a plain one'],
];

/** By line. The eye cannot see such a slip, and the library notices it some lines before or after it, if at all. */
function invisibleCauses(text: string): Map<number, string> {
  return new Map(
    text.split('\n').flatMap((line, index) => {
      const found = INVISIBLE_CAUSES.find(([pattern]) => pattern.test(line));
      return found ? [[index + 1, found[1]] as const] : [];
    }),
  );
}

function libraryCause({ code, message }: YAMLError): string {
  return excerpt(message, 120) + (code === 'TAG_RESOLVE_FAILED' ? ' (a value that starts with ! needs quotes)' : '');
}

/** One problem a line: a slip sets off several errors, and the first says the most. */
function syntaxProblems(
  errors: readonly YAMLError[],
  text: string,
  lineAt: (offset: number) => number,
): PolicyProblem[] {
  const invisible = invisibleCauses(text);
  const causes = new Map(invisible);
  for (const error of errors) {
    const line = lineAt(error.pos[0]);
    if (!causes.has(line) && !invisible.has(line - 1) && !invisible.has(line + 1))
      causes.set(line, libraryCause(error));
  }
  return [...causes].map(([line, cause]) => ({ line, key: '', message: `not valid YAML: ${cause}` }));
}
