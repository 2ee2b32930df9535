/** The changes as a list of patches, to paste into a kustomization or a Flux HelmRelease. */

import { blockLines, flowValueLines, membersOf, Verbatim } from '../../manifests/edit/print.ts';
import { DEFAULT_STYLE } from '../../manifests/edit/style.ts';
import { patchesFor } from '../../manifests/kustomize/patches.ts';
import { DEFAULT_NAMESPACE, type Manifest, namespaceOf } from '../../manifests/manifest.ts';
import { groupBy, type JsonObject } from '../../workload/json.ts';
import type { KubeObject } from '../../workload/types.ts';
import type { FixedFile, FixedWorkload, Remark } from './fix-file.ts';

export const PATCH_FORMATS = ['kustomize', 'flux'] as const;
export type PatchFormat = (typeof PATCH_FORMATS)[number];

const HEADING = 'Run it again after a chart upgrade. A failed `test` means that the chart has changed that field.';

interface PatchList {
  readonly text: string;
  readonly remarks: readonly Remark[];
}

export function patchList(results: readonly FixedFile[], format: PatchFormat): PatchList {
  const objects = results.flatMap(({ file }) => file.objects.map(({ object }) => object));
  const namesakes = groupBy(objects, idOf);
  const remarks: Remark[] = [];
  const entries = results.flatMap(({ file, changes }) =>
    changes.flatMap((change) => {
      const { object, line } = change.manifest;
      const others = (namesakes.get(idOf(object)) ?? []).filter((other) => other !== object);
      const fault = whyNoTarget(object, others);
      const say = (level: Remark['level'], text: string) =>
        remarks.push({ file: file.name, line, level, message: `this ${object.kind} ${text}` });
      if (fault) say('error', `gets no patch: ${fault}`);
      else if (format === 'flux' && isHook(change.manifest)) say('warning', HOOK);
      return fault ? [] : entriesOf(change, others.length > 0);
    }),
  );
  return { text: `# From \`steadyroll fix --format ${format}\`.\n# ${HEADING}\n${wrap(entries, format)}\n`, remarks };
}

const HOOK = "is a chart hook, which Flux's post-renderers may not reach";
const isHook = ({ object }: Manifest): boolean => object.metadata?.annotations?.['helm.sh/hook'] !== undefined;

const groupOf = ({ apiVersion }: KubeObject): string | undefined => String(apiVersion).split('/').at(-2);
const idOf = (object: KubeObject): string => JSON.stringify([groupOf(object), object.kind, object.metadata?.name]);
/** As kustomize has it, whatever `--namespace` says. */
const namespaceIn = (object: KubeObject): string => namespaceOf(object, DEFAULT_NAMESPACE);

function whyNoTarget(object: KubeObject, namesakes: readonly KubeObject[]): string | undefined {
  const name = object.metadata?.name;
  if (typeof name !== 'string' || name === '') return 'it has no name';
  const isRepeated = namesakes.some((other) => namespaceIn(other) === namespaceIn(object));
  return isRepeated ? 'the input has another of the same name and namespace. Pass one release at a time' : undefined;
}

/** kustomize reads a target's fields as regular expressions. */
const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** The namespace is named only where it must be: a chart may leave it out, and a release may move. */
function entriesOf({ manifest: { object }, result, kind }: FixedWorkload, hasNamesakes: boolean): string[] {
  const target = {
    group: groupOf(object),
    kind: object.kind,
    name: literal(String(object.metadata?.name)),
    namespace: hasNamesakes ? literal(namespaceIn(object)) : undefined,
  };
  const entry = (lines: string[]): string[] => [`- target: ${oneLine(target)}`, '  patch: |', ...indent(lines, 4)];
  const { operations, merge } = patchesFor(object, result, kind);
  return [
    ...entry(operations.map((operation) => `- ${oneLine({ ...operation, path: pathOf(operation.path) })}`)),
    ...(merge ? entry(blockLines(membersOf(merge), DEFAULT_STYLE)) : []),
  ];
}

const pathOf = (pointer: string): unknown => (/^[\w/-]+$/.test(pointer) ? new Verbatim(pointer) : pointer);
const oneLine = (value: JsonObject): string =>
  flowValueLines(value, { style: DEFAULT_STYLE, quoted: false, multiline: false }).join('');
const indent = (lines: readonly string[], columns: number): string[] => lines.map((line) => ' '.repeat(columns) + line);

function wrap(entries: readonly string[], format: PatchFormat): string {
  const isFlux = format === 'flux';
  if (entries.length === 0) return isFlux ? 'postRenderers: []' : 'patches: []';
  const patches = ['patches:', ...indent(entries, 2)];
  return (isFlux ? ['postRenderers:', '  - kustomize:', ...indent(patches, 6)] : patches).join('\n');
}
