/** Every patch that the corpus is offered, merged by the real kubectl and audited again. */
import { expect, it } from 'vitest';
import { OUTLOOKS } from '../../../src/outlook/risks.ts';
import { corpusFiles, type KubeObject, parseObjects, runCli, runOk, tempDir, tool } from '../../support/index.ts';
import { describeWith } from '../../support/suite.ts';

/** Each set is a file with namespaces of its own, so that one audit can take them all. */
async function auditEach(sets: KubeObject[][]) {
  const apart = (object: KubeObject, index: number): string =>
    JSON.stringify({
      ...object,
      metadata: { ...object.metadata, namespace: `set${index}-${object.metadata?.namespace ?? 'default'}` },
    });
  const files = sets.map((objects, index) => [`${index}.json`, objects.map((each) => apart(each, index)).join('\n')]);
  const { stdout } = await runCli(['audit', '.', '--format=json'], { cwd: tempDir(Object.fromEntries(files)) });
  const { workloads } = JSON.parse(stdout);
  return sets.map((_, index) => workloads.filter(({ namespace }) => namespace.startsWith(`set${index}-`)));
}

const ownNamespace = (namespace: string): string => namespace.replace(/^set\d+-/, '');

async function applied(objects: KubeObject[], patch: KubeObject): Promise<KubeObject[]> {
  const metadata = { ...patch.metadata, namespace: ownNamespace(patch.metadata.namespace) };
  const target = objects.find(
    ({ kind, metadata: { name, namespace } }) =>
      kind === patch.kind && name === metadata.name && (namespace ?? 'default') === metadata.namespace,
  );
  if (!target) return [...objects, { ...patch, metadata }];
  const text = JSON.stringify({ ...patch, metadata });
  const args = ['patch', '--local', '--type=strategic', '-f-', '-ojson', '-p', text];
  const { stdout } = await runOk(tool('kubectl'), args, { stdin: JSON.stringify(target) });
  return objects.map((each) => (each === target ? JSON.parse(stdout) : each));
}

const rank = ({ outlook }): number => OUTLOOKS.indexOf(outlook);

describeWith(['corpus', 'kubectl'], "the corpus's remedies", () => {
  it('each cure their risk, bring none as grave, and harm no neighbour', { timeout: 300_000 }, async () => {
    const sets = corpusFiles({ bundles: true }).map(({ text }) =>
      parseObjects(text).filter(({ kind }) => kind !== 'CustomResourceDefinition'),
    );
    const before = await auditEach(sets);
    const offers = before.flatMap((workloads, set) =>
      workloads.flatMap(({ outlook }, place) =>
        (outlook?.risks ?? []).filter(({ remedy }) => remedy.patches).map((risk) => ({ set, place, risk })),
      ),
    );
    expect(new Set(offers.map(({ risk }) => risk.code)).size).toBeGreaterThanOrEqual(4);
    expect(JSON.stringify(offers.map(({ risk }) => risk.remedy.patches))).not.toContain('"env"');

    const patched: KubeObject[][] = [];
    for (const { set, risk } of offers) {
      let objects = sets[set];
      for (const patch of risk.remedy.patches) objects = await applied(objects, patch);
      patched.push(objects);
    }
    const after = await auditEach(patched);

    for (const [index, { set, place, risk }] of offers.entries()) {
      const what = `${risk.code} of ${before[set][place].name}`;
      expect(after[index], what).toHaveLength(before[set].length);
      expect(
        after[index][place].outlook.risks.map(({ code }) => code),
        what,
      ).not.toContain(risk.code);
      for (const [other, { outlook }] of after[index].entries()) {
        const isKnown = (found): boolean =>
          before[set][other].outlook.risks.some(
            (old) => old.code === found.code && old.event === found.event && rank(old) >= rank(found),
          );
        const isBearable = (found): boolean => isKnown(found) || (other === place && rank(found) < rank(risk));
        expect(outlook?.risks.filter((found) => !isBearable(found)) ?? [], what).toEqual([]);
      }
    }
  });
});
