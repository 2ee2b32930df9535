/** A bidirectional override and a C1 control, in each place where a manifest can put text. */
import { describe, expect, it } from 'vitest';
import { deployment, runCli, tempDir } from '../../support/index.ts';

const CONTROLS = '\u202e\u009b';
const SHOWN = '\\u{202e}\\u{9b}';
const RAW = /[\u202e\u009b]/;

const workload = deployment({
  name: `web${CONTROLS}`,
  namespace: `shop${CONTROLS}`,
  annotations: { 'steadyroll.dev/skip': CONTROLS, [`steadyroll.dev/${CONTROLS}`]: 'x' },
  container: { name: `app${CONTROLS}` },
});
const cwd = tempDir({ [`web${CONTROLS}.json`]: JSON.stringify(workload), [`broken${CONTROLS}.yaml`]: 'a: [' });

async function printed(...args: string[]) {
  const { stdout, stderr } = await runCli([...args, '.'], { cwd });
  expect(stdout + stderr).not.toMatch(RAW);
  return { stdout, stderr };
}

describe.concurrent('control characters', () => {
  it('are escapes in the table, and in the messages of fix', async () => {
    expect((await printed('audit', '--verbose')).stdout).toContain(`web${SHOWN}`);
    const { stderr } = await printed('fix', '--check', '--verbose');
    expect(stderr).toContain(`Deployment/web${SHOWN}`);
    expect(stderr).toContain(`"${SHOWN}"`);
  });

  it('are escapes in SARIF, once it is parsed', async () => {
    const [run] = JSON.parse((await printed('audit', '--format', 'sarif')).stdout).runs;
    expect(JSON.stringify(run)).not.toMatch(RAW);
    expect(run.results[0].message.text).toContain(String.raw`web\\u{{202e}}\\u{{9b}}`);
    expect(run.results[0].locations[0].logicalLocations[0].name).toBe(`web${SHOWN}`);
  });

  it('are escapes in the page and in its data, where the search finds them as shown', async () => {
    const { stdout } = await printed('audit', '--format', 'html');
    const data = JSON.parse(/id="data">(.*?)<\/script>/s.exec(stdout)[1]);
    expect(JSON.stringify(data)).not.toMatch(RAW);
    expect(data.rows[0].search).toContain(`web${SHOWN}`);
  });

  it('are escapes in an error that ends the command', async () => {
    expect((await printed('audit', '--policy', `none${CONTROLS}`)).stderr).toContain(`none${SHOWN}: cannot read`);
  });

  it('keep their value in the JSON report', async () => {
    const { workloads } = JSON.parse((await printed('audit', '--format', 'json')).stdout);
    expect(workloads[0].name).toBe(`web${CONTROLS}`);
  });
});
