import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { changesBetween, describePath } from '../../../src/report/changes.ts';
import { diffLines } from '../../../src/report/diff-lines.ts';

const pod = (container: object, rest = {}) => ({ spec: { containers: [{ name: 'app', ...container }], ...rest } });
const diff = (before, after) => diffLines(changesBetween(before, after)).map(({ sign, text }) => sign + text);
const SECRET = { name: 'TOKEN', value: 's3cret' };

describe('the diff of a workload', () => {
  it('shows the keys that lead to each change, once', () => {
    const before = pod({ args: ['serve'] }, { terminationGracePeriodSeconds: 30 });
    const after = pod(
      { args: ['serve', '--drain=30s'], lifecycle: { preStop: { sleep: { seconds: 5 } } } },
      { terminationGracePeriodSeconds: 60 },
    );
    expect(diff(before, after)).toEqual([
      ' spec:',
      '   containers:',
      '     - name: app',
      '       args:',
      '+        - --drain=30s',
      '+      lifecycle:',
      '+        preStop:',
      '+          sleep:',
      '+            seconds: 5',
      '-  terminationGracePeriodSeconds: 30',
      '+  terminationGracePeriodSeconds: 60',
    ]);
  });

  it('repeats a key that two containers share', () => {
    const of = (env) => ({ containers: ['a', 'b'].map((name) => ({ name, env })) });
    expect(diff(of([]), of([{ name: 'X' }])).filter((line) => line.includes('env:'))).toHaveLength(2);
  });

  it("leaves out the owner's variables beside ours", () => {
    const ours = { name: 'DRAIN', value: '30' };
    const changes = changesBetween(pod({ env: [SECRET] }), pod({ env: [{ ...SECRET }, ours] }));
    expect(changes.map((change) => [describePath(change), change.to])).toEqual([
      ['spec.containers[name=app].env[]', ours],
    ]);
  });

  it.each([
    ['one entry', { env: [] }],
    ['the whole list', {}],
    ['the list, left null', { env: null }],
  ])('hides the value when %s is removed', (_what, after) => {
    const lines = diff(pod({ env: [SECRET] }), pod(after)).join('\n');
    expect(lines).toContain('name: TOKEN');
    expect(lines).not.toContain('s3cret');
  });

  it('leaves out the record and the ownership', () => {
    const metadata = { annotations: { 'steadyroll.dev/injected': '{}' }, managedFields: [{ manager: 'a' }] };
    expect(changesBetween({ metadata }, { metadata: {} })).toEqual([]);
  });

  it('prints added values as YAML that reads back the same', () => {
    const word = fc.oneof(fc.stringMatching(/^[ -~]{0,12}$/), fc.constantFrom('no', 'Null', '30', '25%', 'e1', '1e3'));
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        word,
        fc.integer(),
        fc.array(tie('value'), { maxLength: 3 }),
        fc.dictionary(word, tie('value'), { maxKeys: 3, noNullPrototype: true }),
      ),
    }));
    const readsBack = fc.property(value, (added) => {
      const lines = diffLines(changesBetween({ spec: {} }, { spec: { added } }));
      expect(parse(lines.map(({ text }) => text).join('\n'), { version: '1.1' })).toEqual({ spec: { added } });
    });
    fc.assert(readsBack, { seed: 1, numRuns: 200 });
  });
});
