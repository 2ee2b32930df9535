import { describe, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { helmReleaseOf } from '../../../src/commands/audit/entry.ts';
import { entry, outlookOf, rehearsalQuoting, rendered, report, reportQuoting, riskOf } from './fixtures.ts';

const risking = (code, fields = {}) => entry({ outlook: outlookOf({ drain: [code] }), ...fields });

describe('the Markdown report', () => {
  it('groups by release and namespace, the gravest first', async () => {
    const page = await rendered(
      report([
        risking('no-sleep', { release: 'blog', name: 'a' }),
        risking('one-replica', { name: 'b' }),
        risking('no-sleep', { release: 'blog', namespace: 'stage', name: 'c' }),
        risking('budgets-overlap', { release: 'blog', name: 'd' }),
      ]),
      'markdown',
    );
    expect(page.match(/^### .*|(?<=^- `Deployment\/)\w/gm)).toEqual([
      ...['### Helm release `blog`, in `shop`', 'd', 'a'],
      ...['### No Helm release, in `shop`', 'b'],
      ...['### Helm release `blog`, in `stage`', 'c', '### Notes'],
    ]);
  });

  it("folds a remedy's patches, in a fence that they cannot end", async () => {
    const patches = [{ kind: 'PodDisruptionBudget', name: 'no' }, { note: 'a\n```\nb' }];
    const risk = { ...riskOf('no-budget'), event: 'drain', remedy: { summary: 'add one', patches } };
    const page = await rendered(report([entry({ outlook: { ...outlookOf({}), risks: [risk] } })]), 'markdown');
    const [, yaml] = /<details>.*\n\n {2}````yaml\n(.*)\n {2}````\n\n {2}<\/details>/s.exec(page);
    const documents = parseAllDocuments(yaml.replace(/^ {2}/gm, ''), { version: '1.1' });
    expect(documents.map((document) => document.toJS())).toEqual(patches);
  });

  it('fits a comment, keeps the gravest, and counts what it left out', async () => {
    const mild = Array.from({ length: 2000 }, (_, index) => risking('no-sleep', { release: `r${index}` }));
    const notes = Array.from({ length: 1000 }, () => 'word '.repeat(500));
    const page = await rendered(report([...mild, risking('bare-pod', { name: 'last' })], { notes }), 'markdown');
    expect(page.length).toBeLessThan(65_536);
    expect(page).toContain('`Deployment/last`');
    const left = 2000 - page.match(/`no-sleep`/g).length;
    expect(page).toContain(`(${left.toLocaleString('en')} lossy)`);
    expect(page).toMatch(/- And \d+ more/);
  });

  it('leaves the words of any language as they are', async () => {
    expect(await rendered(report([], { notes: ['Café, Рада (壕层).'] }), 'markdown')).toContain('- Café, Рада (壕层).');
  });

  it.each([reportQuoting, rehearsalQuoting])("keeps users' text as text", async (quoting) => {
    const words = '<img src=x> [a](//b) @team #12 :smile: www.evil.example *x* _y_ ` `` &amp; $z$ \n# title \u202e';
    const page = await rendered(quoting(words), 'markdown');
    expect(page).toContain('@team');
    expect(page).not.toContain('\u202e');
    const outsideCode = page.replace(/(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)/g, '');
    expect(outsideCode).not.toMatch(/[<[@`&$_]|#12|:smile|www|\*x|^# /m);
  });
});

it.each([
  [{ annotations: { 'meta.helm.sh/release-name': 'a' }, labels: { heritage: 'Helm', release: 'b' } }, 'a'],
  [{ labels: { 'app.kubernetes.io/managed-by': 'Helm', 'app.kubernetes.io/instance': 'a' } }, 'a'],
  [{ labels: { heritage: 'Helm', release: 'a' } }, 'a'],
  [{ labels: { 'app.kubernetes.io/instance': 'a', release: 'stable' } }, undefined],
])('the Helm release of %j is %s', (metadata, release) => expect(helmReleaseOf({ metadata })).toBe(release));
