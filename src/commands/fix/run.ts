/** The `fix` command from end to end: read everything, fix each file, then print, diff or write. */
import { LeftAlone } from '../../manifests/left-alone.ts';
import { describeProblem, withFactsFrom } from '../../manifests/manifest.ts';
import { type ManifestFile, readManifests } from '../../manifests/read.ts';
import { replaceFile } from '../../manifests/replace-file.ts';
import { coloursFor, counted, describeSystemError, print, printable } from '../../terminal/text.ts';
import { encode } from '../../workload/file-text.ts';
import { diffOf } from './diff.ts';
import { type FixContext, type FixedFile, fixFile, type Remark } from './fix-file.ts';
import { fixedBytes, manifestStream } from './output.ts';
import { type PatchFormat, patchList } from './patch-list.ts';

const { stdout, stderr } = process;

export interface FixOptions extends FixContext {
  readonly paths: readonly string[];
  /** `none` only counts. */
  readonly output: 'manifests' | 'diff' | 'write' | 'none' | PatchFormat;
  /** Also print the findings that ask nothing of the owner. */
  readonly verbose: boolean;
}

export async function runFix(options: FixOptions): Promise<{ changed: boolean; failed: boolean }> {
  const files: ManifestFile[] = [];
  for await (const file of readManifests(options.paths)) files.push(file);
  // A quota in the last file bears on a workload in the first.
  const objects = files.flatMap((file) => file.objects.map(({ object }) => object));
  const context = { ...options, facts: withFactsFrom(options.facts, objects, options.namespace) };
  const leftAlone = new LeftAlone(options.policy);
  for (const file of files) leftAlone.add(file);

  const results: FixedFile[] = [];
  for (const file of files) {
    const fixed = fixFile(file, context, leftAlone);
    const result = options.output === 'write' ? await written(fixed) : fixed;
    for (const remark of result.remarks) {
      if (options.verbose || remark.level !== 'info') printRemark(remark);
    }
    results.push(result);
  }

  const changed = results.filter(({ edits }) => edits.length > 0);
  const outcome = { changed: changed.length > 0, failed: results.some(({ failed }) => failed) };
  if (options.output === 'kustomize' || options.output === 'flux') {
    return { ...outcome, failed: !(await printPatches(results, options.output)) || outcome.failed };
  }
  if (options.output === 'manifests') await print(manifestStream(results), stdout);
  if (options.output === 'diff') await print(diffs(changed), stdout);
  if (options.output !== 'manifests') stderr.write(summary(results, changed, options.output));
  else if (objects.length === 0 && files.some(hasOnlyOtherContent)) stderr.write(`${NO_OBJECTS}\n`);
  return outcome;
}

/** Whether every change got its patch. */
async function printPatches(results: readonly FixedFile[], format: PatchFormat): Promise<boolean> {
  const { text, remarks } = patchList(results, format);
  for (const remark of remarks) printRemark(remark);
  if (results.every(({ workloads }) => workloads === 0)) stderr.write(`${NO_WORKLOADS}\n`);
  await print([text], stdout);
  return remarks.every(({ level }) => level !== 'error');
}

const NO_WORKLOADS = 'No workloads were found. Pipe in the rendered chart, as `helm template` prints it.';
const NO_OBJECTS = 'No Kubernetes objects were found: no document has a `kind`.';

function hasOnlyOtherContent(file: ManifestFile): boolean {
  return file.problems.length === 0 && file.documents.some(({ root }) => !Object.hasOwn(Object(root.value), 'kind'));
}

async function written(result: FixedFile): Promise<FixedFile> {
  const { file } = result;
  if (result.edits.length === 0) return result;
  try {
    await replaceFile(file.name, encode(file.text, file.encoding), fixedBytes(result));
    return result;
  } catch (error) {
    const message = `cannot be written, and is unchanged: ${describeSystemError(error)}`;
    const remarks = [...result.remarks, { file: file.name, level: 'error', message } as const];
    return { ...result, edits: [], changes: [], remarks, failed: true };
  }
}

function* diffs(changed: readonly FixedFile[]): Generator<Buffer> {
  const colours = coloursFor(stdout);
  for (const result of changed) yield diffOf(result, stdout.isTTY || colours.isColorSupported ? colours : undefined);
}

function printRemark({ level, ...problem }: Remark): void {
  const { red, yellow, dim } = coloursFor(stderr);
  const label = { error: red, warning: yellow, info: dim }[level](`${level}:`);
  stderr.write(`${label} ${printable(describeProblem(problem))}\n`);
}

function summary(results: readonly FixedFile[], changed: readonly FixedFile[], output: FixOptions['output']): string {
  const verb = output === 'write' ? 'Changed' : 'Would change';
  const workloads = results.reduce((sum, result) => sum + result.workloads, 0);
  const changes = changed.flatMap((result) => result.changes).length;
  const failed = results.filter((result) => result.failed).length;
  const names = output === 'diff' ? [] : changed.map(({ file }) => `${verb} ${printable(file.name)}\n`);
  const total = `${verb} ${changes} of ${counted(workloads, 'workload')}, in ${changed.length} of ${counted(results.length, 'file')}.`;
  return `${names.join('')}${total}${failed > 0 ? ` ${counted(failed, 'file')} had errors.` : ''}\n`;
}
