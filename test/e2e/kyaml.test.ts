/** KYAML, as the real kubectl prints it, reads like any other manifest. */
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { findTool, runCli, runOk } from '../support/index.ts';
import { describeWith } from '../support/suite.ts';
import { FIXED, PLAIN } from '../unit/fix/samples.ts';

describeWith(['kubectl'], 'KYAML', () => {
  it('is audited and fixed as the same manifest in block style is', async () => {
    const args = ['patch', '--local', '-f', '-', '--type=merge', '-p', '{}', '-o', 'kyaml'];
    const { stdout: kyaml } = await runOk(findTool('kubectl'), args, { stdin: PLAIN, env: { KUBECTL_KYAML: 'true' } });
    expect(kyaml).toContain('kind: "Deployment",');

    const audit = async (stdin) => {
      const { stdout } = await runCli(['audit', '--format=json'], { stdin });
      return JSON.parse(stdout, (key, value) => (key === 'line' ? undefined : value)).workloads;
    };
    const audited = await audit(kyaml);
    expect(audited).toHaveLength(1);
    expect(audited).toEqual(await audit(PLAIN));
    expect(parse((await runCli(['fix'], { stdin: kyaml })).stdout)).toEqual(parse(FIXED));
  });
});
